"""Names a place in a contract as a person would, such as `Issue.labels[].name`, not by JSON pointer."""

from functools import lru_cache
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
_STEPS_TO_A_COMPONENT = 5  # at most, as in /components/responses/NAME/headers/NAME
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
    steps = steps_of(site.pointer)
    if steps[:1] == ["components"]:
        del steps[0]
    match steps:
        case [section, name, *rest] if section in _SCHEMA_MAPS:
            return SiteName(name, _value_path(rest), is_schema=True)
        case ["responses", name, "headers", header, *rest]:
            return SiteName(f"response {name}, header {header}", _value_path(rest))
        case [section, name, *rest] if section in _COMPONENTS:
            return SiteName(f"{_COMPONENTS[section]} {name}", _value_path(rest))
        case [first, *_] if first in _SCHEMA_KEYWORDS:  # a file that is one schema
            return SiteName(PurePath(site.file).stem, _value_path(steps), is_schema=True)
        case [name, keyword, *_] if keyword in _SCHEMA_KEYWORDS:  # a file that holds schemas by name
            return SiteName(name, _value_path(steps[1:]), is_schema=True)
    return SiteName("", _value_path(steps))


def component_of(file: str, pointer: str) -> str:
    """Return the `component` of a site's name, which only the first steps of its pointer decide."""
    return _component_at(
        file, "/".join(pointer.split("/", _STEPS_TO_A_COMPONENT + 1)[: _STEPS_TO_A_COMPONENT + 1])
    )


@lru_cache(1024)
def _component_at(file: str, pointer: str) -> str:
    return name_of(Site(file, pointer)).component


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
