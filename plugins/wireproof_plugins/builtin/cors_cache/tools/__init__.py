"""The five HTTP tools. Each builds subjects from its arguments and asks a pack's rules."""
