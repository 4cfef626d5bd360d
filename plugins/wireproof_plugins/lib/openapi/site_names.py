"""The contract's own names for its places: `Issue.labels[].name`, and not a JSON pointer."""

from pathlib import PurePath
from typing import NamedTuple

from wireproof import Site
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.schema.keywords import FOR_OTHER_KEYS

_SCHEMA_MAPS = "schemas", "definitions", "$defs"
_COMPONENTS = {
    "responses": "response",
    "parameters": "parameter",
    "requestBodies": "request body",
    "headers": "header",
    "securitySchemes": "security scheme",
}
_OF_OPERATIONS = "paths", "webhooks", "callbacks", "pathItems"
_BEFORE_A_KEY = {*_SCHEMA_MAPS, *_COMPONENTS, *_OF_OPERATIONS, "content", "encoding", "dependentSchemas"}
_STEPS_INTO_A_VALUE = {"items": "[]", "prefixItems": "[]", "patternProperties": ".*"}
_OF_A_SCHEMA = {"properties", "required", "type", "enum", "allOf", "anyOf", "oneOf", *_STEPS_INTO_A_VALUE}


class SiteName(NamedTuple):
    component: str
    """Such as `Issue` or `response NotFound`; empty for what is written within an operation."""
    path: str
    """The way from there into a value, such as `.labels[].name`."""
    is_schema: bool = False
    """The component is a schema."""

    def spelled(self, holder: str = "") -> str:
        """`holder` names the operation and the part of it, for a place that has no name of its own."""
        if self.is_schema:
            return self.component + self.path
        return ": ".join(filter(None, (self.component or holder, self.path.removeprefix("."))))


def name_of(site: Site) -> SiteName:
    steps = steps_of(site.pointer)
    if steps[:1] == ["components"]:
        del steps[0]
    match steps:
        case [section, name, *rest] if section in _SCHEMA_MAPS:
            return SiteName(name, _path(rest), is_schema=True)
        case ["responses", name, "headers", header, *rest]:
            return SiteName(f"response {name}, header {header}", _path(rest))
        case [section, name, *rest] if section in _COMPONENTS:
            return SiteName(f"{_COMPONENTS[section]} {name}", _path(rest))
        case [first, *_] if first in _OF_A_SCHEMA:  # a file that is one schema
            return SiteName(PurePath(site.file).stem, _path(steps), is_schema=True)
        case [name, keyword, *_] if keyword in _OF_A_SCHEMA:  # a file that holds schemas by name
            return SiteName(name, _path(steps[1:]), is_schema=True)
    return SiteName("", _path(steps))


def _path(steps: list[str]) -> str:
    """A name may be spelled like a keyword, so each keyword takes the name that follows it."""
    path, pending = "", steps[::-1]
    while pending:
        step = pending.pop()
        if step == "properties" and pending:
            path += f".{pending.pop()}"
        elif step in FOR_OTHER_KEYS and pending:  # as the last step, it is the keyword that was broken
            path += ".*"
        elif step in (*_BEFORE_A_KEY, "patternProperties") and pending:
            pending.pop()
        path += _STEPS_INTO_A_VALUE.get(step, "")
    return path
