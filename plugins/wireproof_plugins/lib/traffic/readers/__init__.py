"""Formats of recorded traffic."""
