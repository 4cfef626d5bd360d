from wireproof import hookimpl


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"traffic": "wireproof_plugins.drift.pipeline:judge_baseline"}
