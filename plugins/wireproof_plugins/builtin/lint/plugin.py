"""Registers `lint`: its subjects, its command, its agent tool and the pipeline that proves its packs."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.lint"
LINT_SUBJECTS = {
    f"contract_{name.lower()}": f"{_HERE}.subjects:Contract{name}"
    for name in ("Part", "Operation", "Parameter", "Response", "Property")
}


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return LINT_SUBJECTS


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"contract": f"{_HERE}.run:judge_sample"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"lint": f"{_HERE}.command:lint_command"}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_lint": f"{_HERE}.tool:wireproof_lint"}
