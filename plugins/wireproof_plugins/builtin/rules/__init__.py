"""The commands that are about rules: finding, explaining, starting and proving them."""
