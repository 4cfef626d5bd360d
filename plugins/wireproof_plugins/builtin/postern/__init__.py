"""Checks a running Postern runner against the specification, from outside."""
