from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"audit": "wireproof_plugins.builtin.audit.command:audit"}
