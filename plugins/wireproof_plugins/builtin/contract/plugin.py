from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.contract"


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {"contract_change": f"{_HERE}.changes.subjects:ContractChange"}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"contract-change": f"{_HERE}.pipelines:judge_pair"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {name: f"{_HERE}.commands:{name}_command" for name in ("breaking",)}
