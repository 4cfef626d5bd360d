from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"ask": "wireproof_plugins.agent.cli:ask", "mcp": "wireproof_plugins.agent.cli:mcp"}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    names = ("wireproof_diff", "wireproof_drift", "wireproof_explain", "wireproof_scope_check")
    return {name: f"wireproof_plugins.agent.tools:{name}" for name in names}
