"""Which draft of JSON Schema a Schema Object is written in, and how that differs from 2020-12."""

import re
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.schema.nodes import Node


class SchemaDraft(NamedTuple):
    lacks: frozenset[str] = frozenset()
    """Keywords that mean nothing in it."""
    lone_refs: bool = False
    """What stands beside a `$ref` is ignored."""
    boolean_bounds: bool = False
    """`exclusiveMinimum` and `exclusiveMaximum` qualify their neighbours."""
    bare_id: bool = False
    """`id`, and not `$id`, sets the base of a `$ref`."""
    unknown: Unknown | None = None
    """Why no keyword can be trusted."""


LATEST = SchemaDraft(frozenset({"dependencies", "$recursiveRef"}))
BEFORE_OPENAPI_3_1 = LATEST._replace(lone_refs=True, boolean_bounds=True)

_SINCE_2020 = frozenset({"prefixItems", "$dynamicRef"})
_SINCE_2019 = _SINCE_2020 | {"$recursiveRef", "dependentRequired", "dependentSchemas"}
_SINCE_2019 |= {"unevaluatedItems", "unevaluatedProperties", "minContains", "maxContains"}
_SINCE_7 = _SINCE_2019 | {"if", "then", "else"}
_DRAFTS = {
    "": LATEST,
    "draft/2020-12/": LATEST,
    "draft/2019-09/": SchemaDraft(_SINCE_2020 | {"dependencies"}),
    "draft-07/": SchemaDraft(_SINCE_2019, lone_refs=True),
    "draft-06/": SchemaDraft(_SINCE_7, lone_refs=True),
    "draft-04/": SchemaDraft(
        _SINCE_7 | {"const", "contains", "propertyNames"}, lone_refs=True, boolean_bounds=True, bare_id=True
    ),
}
_OF_JSON_SCHEMA = re.compile(r"https?://json-schema\.org/(.*)schema#?")
_OF_OPENAPI = re.compile(r"https?://spec\.openapis\.org/oas/3\.[12]/.*")


def draft_at(node: Node) -> SchemaDraft:
    """In OpenAPI 3.1 and later: by the nearest `$schema`, or else by `jsonSchemaDialect`."""
    named = node.file.main.root.get("jsonSchemaDialect")
    if node.file.mentions("$schema"):
        around = _down_to(node)
        # Beside `openapi`, it tells an editor the schema of the whole contract.
        own = (each.get("$schema") for each in reversed(around) if not isinstance(each.get("openapi"), str))
        named = next((each for each in own if isinstance(each, str)), named)
    if not isinstance(named, str) or _OF_OPENAPI.fullmatch(named):
        return LATEST
    known = _OF_JSON_SCHEMA.fullmatch(named)
    why = f"the schema is in the dialect '{named}', which is not known, and is never fetched"
    return (_DRAFTS.get(known[1]) if known else None) or SchemaDraft(
        unknown=Unknown(why, cause=f"unknown-dialect {named}")
    )


def is_below_an_id(node: Node) -> bool:
    """Whether a schema around it, other than its whole file, has an `id` that is an address."""
    addresses = (outer.get("id") for outer in _down_to(node)[1:-1])
    return any(isinstance(address, str) and address[:1] not in ("#", "") for address in addresses)


def _down_to(node: Node) -> list[Node]:
    nodes = [node.file.root]
    for step in steps_of(node.pointer):
        nodes.append(nodes[-1][step])
    return nodes
