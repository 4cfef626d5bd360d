"""HTTP itself: exchanges, header fields and media types."""
