"""Registers `drift`, `analyze`, `show` and the agent tool `wireproof_drift`."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.drift"


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {
        "analyze": f"{_HERE}.commands:analyze_command",
        "drift": f"{_HERE}.commands:drift_command",
        "show": f"{_HERE}.show.command:show_command",
    }


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_drift": f"{_HERE}.tool:wireproof_drift"}
