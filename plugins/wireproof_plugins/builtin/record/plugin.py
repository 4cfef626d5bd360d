"""Registers the `record` command."""

from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"record": "wireproof_plugins.builtin.record.command:record_command"}
