"""Registers the `ask` and `mcp` commands, and the `wireproof_scope_check` tool."""

from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {
        "ask": "wireproof_plugins.builtin.agent.commands:ask",
        "mcp": "wireproof_plugins.builtin.agent.commands:mcp",
    }


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_scope_check": "wireproof_plugins.builtin.agent.tools:wireproof_scope_check"}
