"""Registers `breaking`: its subjects, its command, its agent tool and the pipeline that proves its packs."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.breaking"


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {"contract_change": f"{_HERE}.subjects:ContractChange"}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"contract-change": f"{_HERE}.history:judge_job"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"breaking": f"{_HERE}.command:breaking_command"}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_breaking": f"{_HERE}.tool:wireproof_breaking"}
