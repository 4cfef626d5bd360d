"""The subject kinds that traffic gives. Naming them imports no reader and no validator."""

from wireproof import Engine

CONTRACT_SUBJECTS = {
    "request": "RequestFacts",
    "parameter": "DeclaredParameter",
    "request_value": "RequestValue",
    "request_body": "RequestBody",
    "response": "ResponseFacts",
    "response_header": "ResponseHeader",
    "response_body": "ResponseBody",
    "declared_status": "DeclaredStatus",
}
"""The kinds that need a contract, and their classes in facts.py."""


def traffic_kinds(engine: Engine) -> set[str]:
    """The kinds that need no contract."""
    return {"coverage", *engine.observers}
