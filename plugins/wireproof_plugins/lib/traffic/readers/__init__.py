"""One reader for each format of recorded traffic."""
