"""A client that lists what an MCP server offers, keeps its raw JSON, and calls nothing."""
