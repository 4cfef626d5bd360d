"""Registers the command `fix`, its agent tool, and the fixer for each rule."""

from wireproof import hookimpl

_HERE = "wireproof_plugins.builtin.fix"
_FIXERS = {
    "ES-001": "empty_schemas:draft_response_schema",
    "ES-002": "empty_schemas:draft_request_schema",
    "RQ-001": "operations:declare_path",
    "RQ-002": "requests:make_parameter_optional",
    "RQ-003": "requests:accept_value",
    "RQ-004": "operations:declare_operation",
    "RQ-005": "requests:declare_query_key",
    "RQ-006": "requests:declare_media_type",
    "RQ-007": "operations:open_operation",
    "RQ-008": "requests:declare_body",
    "RQ-009": "requests:make_body_optional",
    "RQ-013": "requests:accept_value",
    "RQ-014": "requests:accept_property",
    "RS-002": "responses:make_header_optional",
    "RS-003": "statuses:declare_status",
    "RS-004": "schemas:admit",
    "RS-005": "responses:admit_body",
    "RS-006": "responses:declare_body",
    "RS-007": "responses:keep_secret",
    "RS-008": "responses:list_returned_property",
}


@hookimpl
def wireproof_commands() -> dict[str, str]:
    return {"fix": f"{_HERE}.command:fix_command"}


@hookimpl
def wireproof_fixers() -> dict[str, str]:
    return {rule: f"{_HERE}.fixers.{fixer}" for rule, fixer in _FIXERS.items()}


@hookimpl
def wireproof_tools() -> dict[str, str]:
    return {"wireproof_fix": f"{_HERE}.tool:wireproof_fix"}
