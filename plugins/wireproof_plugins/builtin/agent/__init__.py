"""Serves the agent tools that plugins declare, over MCP and from a shell."""
