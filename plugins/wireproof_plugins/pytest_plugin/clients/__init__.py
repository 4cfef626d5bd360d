"""Records the calls of each supported HTTP client. No module here imports its client."""
