"""Checks a running Postern runner against the Postern specification, by sending it HTTP requests."""
