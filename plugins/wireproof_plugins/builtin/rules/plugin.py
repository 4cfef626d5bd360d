"""Registers the commands `explain`, `new-pack`, `packs` and `selftest`, and their agent tools."""

from wireproof import hookimpl


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {
        "explain": "wireproof_plugins.builtin.rules.commands:explain",
        "new-pack": "wireproof_plugins.builtin.rules.commands:new_pack",
        "packs": "wireproof_plugins.builtin.rules.commands:packs",
        "selftest": "wireproof_plugins.builtin.rules.selftest:selftest",
    }


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {
        name: f"wireproof_plugins.builtin.rules.tool:{name}"
        for name in ("wireproof_explain", "wireproof_selftest")
    }
