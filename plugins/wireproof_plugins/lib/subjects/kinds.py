"""Lists the kinds of subject that traffic gives.

It is a module of its own so that naming them imports no capture reader and no validator.
"""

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
"""The kinds that need a contract, each with the name of its class in facts.py."""


def traffic_kinds(engine: Engine) -> set[str]:
    """Return the kinds that need no contract."""
    return {"coverage", *engine.observers}
