"""The commands that list, explain, start and prove rule packs."""
