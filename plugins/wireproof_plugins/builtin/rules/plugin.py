"""Registers the commands `explain`, `new-pack`, `packs` and `selftest`, and the tool `wireproof_explain`."""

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
    return {"wireproof_explain": "wireproof_plugins.builtin.rules.tool:wireproof_explain"}
