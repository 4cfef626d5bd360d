"""Registers the `postern` command, its subject, and the pipeline that proves its rules."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.postern"


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {"postern_probe": f"{_HERE}.subjects:Probe"}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"postern": f"{_HERE}.fake_runner:judge_baseline"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"postern": f"{_HERE}.command:postern"}
