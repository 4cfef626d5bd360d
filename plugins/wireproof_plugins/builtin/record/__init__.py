"""The `record` command: a reverse proxy that records traffic, judges it, or both."""
