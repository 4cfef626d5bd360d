"""Builds the subjects of the `cors` and `cache` packs, from traffic or from an agent tool's arguments."""
