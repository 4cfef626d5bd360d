from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"ask": "wireproof_plugins.agent.cli:ask", "mcp": "wireproof_plugins.agent.cli:mcp"}
