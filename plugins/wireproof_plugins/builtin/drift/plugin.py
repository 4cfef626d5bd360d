from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.drift"


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {name: f"{_HERE}.commands:{name}_command" for name in ("analyze", "drift")}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_drift": f"{_HERE}.tool:wireproof_drift"}
