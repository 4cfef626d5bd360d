"""`record`: a reverse proxy that records traffic, judges it, or both."""
