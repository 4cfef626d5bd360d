"""`wireproof surface` and `wireproof diff`: what an MCP server offers, and how that has changed."""
