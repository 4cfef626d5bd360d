"""The fixers of the drift packs."""
