"""What changed between two contracts, and which recorded calls meet each change."""
