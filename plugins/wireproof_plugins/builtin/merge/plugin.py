"""Registers the `merge` command."""

from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"merge": "wireproof_plugins.builtin.merge.command:merge_command"}
