from wireproof import hookimpl

_HERE = "wireproof_plugins.drift"
SUBJECTS = {
    "request": "Request",
    "parameter": "DeclaredParameter",
    "request_value": "RequestValue",
    "request_body": "RequestBody",
    "response": "Response",
    "response_header": "ResponseHeader",
    "response_body": "ResponseBody",
    "declared_status": "DeclaredStatus",
}


@hookimpl
def wireproof_subjects() -> dict[str, str]:
    return {kind: f"{_HERE}.subjects:{name}" for kind, name in SUBJECTS.items()}


@hookimpl
def wireproof_pipelines() -> dict[str, str]:
    return {"traffic": f"{_HERE}.pipeline:judge_baseline"}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {name: f"{_HERE}.commands:{name}_command" for name in ("analyze", "drift")}
