"""CORS and HTTP caching: the facts that a capture or a tool's arguments give to `cors` and `cache`."""
