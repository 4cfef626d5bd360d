"""Registers the `audit` command and its agent tool."""

from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"audit": "wireproof_plugins.builtin.audit.command:audit"}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_audit": "wireproof_plugins.builtin.audit.tool:wireproof_audit"}
