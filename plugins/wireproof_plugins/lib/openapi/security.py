"""Reads a contract's security schemes, and the requirements that name them."""

from collections.abc import Mapping

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.openapi.lost_fields import first_reason
from wireproof_plugins.lib.openapi.model import (
    Scheme,
)
from wireproof_plugins.lib.schema.nodes import Node, defect

SWAGGER_FLOWS = {"application": "clientCredentials", "accessCode": "authorizationCode"}
"""The OAuth flows that OpenAPI 3 renamed, by their names in Swagger 2.0."""


def read_security(
    security: Node, lost: Unknown | None, schemes: Mapping[str, Scheme]
) -> tuple[tuple[Scheme, ...], ...]:
    """Return the schemes that each alternative needs. `lost` says why the field is switched off, if it is."""
    listed = security.value or []
    if not (isinstance(listed, list) and all(isinstance(entry, dict | None) for entry in listed)):
        problem = f"#{security.pointer} is not a list of objects"
        lost = defect(problem, f"not-a-list {security.pointer}", security.site)
    if lost is not None:
        return ((Scheme("security", lost),),)
    return tuple(
        tuple(_scheme_named(name, node, schemes) for name, node in alternative.members().items())
        for alternative in security.items()
    )


def _scheme_named(name: str, use: Node, schemes: Mapping[str, Scheme]) -> Scheme:
    """Look up a security scheme. Since OpenAPI 3.2, a name that is not a component's is a URI."""
    if name in schemes:
        return schemes[name]
    if is_uri(name):
        target = use.file.follow(name)
        return read_scheme(name, target if isinstance(target, Unknown) else target.resolved())
    problem = f"the security scheme '{name}' is not defined"
    return Scheme(name, defect(problem, f"undefined-scheme {name}", use.site))


def is_uri(scheme_name: str) -> bool:
    """True if a requirement names its scheme by a URI, as OpenAPI 3.2 allows."""
    return "#" in scheme_name or "/" in scheme_name or scheme_name.endswith((".json", ".yaml", ".yml"))


def read_scheme(name: str, node: Node | Unknown) -> Scheme:
    if isinstance(node, Unknown):
        return Scheme(name, node)
    if (lost := first_reason(*map(node.overwritten.get, ("type", "in", "name", "scheme")))) is not None:
        return Scheme(name, lost)
    match node.value:
        case {"type": "apiKey", "in": "header" | "query" | "cookie" as location, "name": str(key)}:
            return Scheme(name, location, key)
        case {"type": "http", "scheme": str(scheme)} | {"type": "basic" as scheme}:
            return Scheme(name, "authorization", scheme.lower())
        case {"type": "oauth2" | "openIdConnect"}:
            return Scheme(name, "authorization", "bearer", is_oauth=True)
        case {"type": "mutualTLS"}:
            return Scheme(
                name, Unsupported("a capture does not show client certificates", cause="client-certificate")
            )
    return Scheme(
        name, defect(f"the security scheme '{name}' is not valid", f"invalid-scheme {name}", node.site)
    )
