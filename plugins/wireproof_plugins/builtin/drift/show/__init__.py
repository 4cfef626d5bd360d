"""`wireproof show`: the one command that prints traffic values. No agent tool serves it."""
