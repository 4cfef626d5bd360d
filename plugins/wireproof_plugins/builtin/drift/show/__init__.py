"""`wireproof show` is the one command that prints traffic values, so no agent tool offers it."""
