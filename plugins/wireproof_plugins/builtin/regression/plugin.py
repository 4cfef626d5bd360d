"""Registers the commands `regress`, `replay`, `save`, `list` and `open`."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.regression"


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {
        name: f"{_HERE}.commands:{name}_command" for name in ("list", "open", "regress", "replay", "save")
    }
