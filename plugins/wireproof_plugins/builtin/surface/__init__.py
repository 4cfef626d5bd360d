"""What an MCP server offers, and how that changed since it was approved."""
