from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.contract"
LINT_SUBJECTS = {
    f"contract_{name.lower()}": f"wireproof_plugins.builtin.lint.subjects:Contract{name}"
    for name in ("Part", "Operation", "Parameter", "Response", "Property")
}


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {
        "contract_change": "wireproof_plugins.builtin.breaking.subjects:ContractChange",
        **LINT_SUBJECTS,
    }


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"contract": f"{_HERE}.pipelines:judge_one", "contract-change": f"{_HERE}.pipelines:judge_pair"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {name: f"{_HERE}.commands:{name}_command" for name in ("breaking", "lint")}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {name: f"{_HERE}.tools:{name}" for name in ("wireproof_breaking", "wireproof_lint")}
