"""Registers `lint`: its command, its agent tool and the pipeline that proves its packs."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.lint"


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"contract": f"{_HERE}.run:judge_sample"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"lint": f"{_HERE}.command:lint_command"}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_lint": f"{_HERE}.tool:wireproof_lint"}
