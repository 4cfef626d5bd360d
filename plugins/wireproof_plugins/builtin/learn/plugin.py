"""Registers the command `learn`."""

from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"learn": "wireproof_plugins.builtin.learn.command:learn_command"}
