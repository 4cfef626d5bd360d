"""`wireproof breaking`: what changed between two contracts, and which recorded calls each change affects."""
