"""An MCP client that lists what a server offers and keeps its raw JSON. It never calls a tool."""
