"""Names a place in a contract as a person would, such as `Issue.labels[].name`, not by JSON pointer."""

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
_OPERATION_MAPS = "paths", "webhooks", "callbacks", "pathItems"
_BEFORE_A_KEY = {*_SCHEMA_MAPS, *_COMPONENTS, *_OPERATION_MAPS, "content", "encoding", "dependentSchemas"}
_STEPS_INTO_A_VALUE = {"items": "[]", "prefixItems": "[]", "patternProperties": ".*"}
_SCHEMA_KEYWORDS = {"properties", "required", "type", "enum", "allOf", "anyOf", "oneOf", *_STEPS_INTO_A_VALUE}


class SiteName(NamedTuple):
    """A readable name for a site: a component, and a path within it."""

    component: str
    """A name such as `Issue` or `response NotFound`, or "" for a site inside an operation."""
    path: str
    """The path from the component into a value, such as `.labels[].name`."""
    is_schema: bool = False
    """True if the component is a schema."""

    def spelled(self, holder: str = "") -> str:
        """Return the name as text. `holder` names the operation's part, for a site outside any component."""
        if self.is_schema:
            return self.component + self.path
        return ": ".join(filter(None, (self.component or holder, self.path.removeprefix("."))))


def name_of(site: Site) -> SiteName:
    component, rest, is_schema = _split_at_component(site.file, site.pointer)
    return SiteName(component, _value_path(rest), is_schema)


def component_of(file: str, pointer: str) -> str:
    """Return the `component` of a site's name, without the cost of its path."""
    return "" if pointer.startswith("/paths/~1") else _split_at_component(file, pointer)[0]


def _split_at_component(file: str, pointer: str) -> tuple[str, list[str], bool]:
    """Return the component's name, the steps that lead on from it, and whether it is a schema."""
    steps = steps_of(pointer)
    if steps[:1] == ["components"]:
        del steps[0]
    match steps:
        case [section, name, *_] if section in _SCHEMA_MAPS:
            return name, steps[2:], True
        case ["responses", name, "headers", header, *_]:
            return f"response {name}, header {header}", steps[4:], False
        case [section, name, *_] if section in _COMPONENTS:
            return f"{_COMPONENTS[section]} {name}", steps[2:], False
        case [first, *_] if first in _SCHEMA_KEYWORDS:  # a file that is one schema
            return PurePath(file).stem, steps, True
        case [name, keyword, *_] if keyword in _SCHEMA_KEYWORDS:  # a file that holds schemas by name
            return name, steps[1:], True
    return "", steps, False


def _value_path(steps: list[str]) -> str:
    """Turn the steps of a pointer into a schema into the path of the value that they describe.

    A property may be named like a keyword, so each keyword consumes the name that follows it.
    """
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
