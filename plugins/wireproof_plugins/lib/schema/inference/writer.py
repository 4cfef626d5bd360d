"""Spells a profile as a schema, in the idiom of Swagger 2.0 or OpenAPI 3.0 to 3.2."""

from typing import Any

from wireproof_plugins.lib.schema.inference.components import Components
from wireproof_plugins.lib.schema.inference.profiles import ANYTHING, NOTHING, Profile

Json = dict[str, Any]

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_ONLY_NULL = "Only null was seen."


class SchemaWriter:
    def __init__(self, version: str, components: Components | None = None) -> None:
        """`version` is the contract's, such as `2.0` or `3.0.3`. With no `components`, all is in place."""
        self._nullable = {"2.0": "x-nullable", "3.0": "nullable"}.get(version[:3])
        self._has_unions = not version.startswith("2")
        self._home = "#/components/schemas/" if self._has_unions else "#/definitions/"
        self._components = components

    def schema(self, found: Profile) -> Json:
        """A schema that all the values of the profile meet."""
        if found in (ANYTHING, NOTHING):
            return {}
        branches = [self._branch(found, name) for name in _TYPES if name in found.types]
        if not branches:  # `type: "null"` would fail on the first value that says more
            return {"description": _ONLY_NULL} | ({self._nullable: True} if self._nullable else {})
        if self._nullable is None:
            return _union([*branches, {"type": "null"}] if "null" in found.types else branches)
        if len(branches) > 1 and not self._has_unions:
            branches = [{}]
        if "null" in found.types:
            first = branches[0]  # what stands beside a `$ref` is ignored
            branches[0] = ({"allOf": [first]} if "$ref" in first else first) | {self._nullable: True}
        return branches[0] if len(branches) == 1 else {"anyOf": branches}

    def definitions(self) -> Json:
        """The schemas that `schema` refers to, by name."""
        named = self._components.named() if self._components else []
        return {component.name: self._object(component.record) for component in named}

    def _branch(self, found: Profile, name: str) -> Json:
        if name == "object":
            component = self._components.of(found) if self._components else None
            if component and component.name:
                return {"$ref": self._home + component.name}
            return self._object(component.record if component else found)
        if name == "array":
            return {"type": name, "items": self.schema(found.items or NOTHING)}
        return {"type": name, "format": found.format} if name == "string" and found.format else {"type": name}

    def _object(self, found: Profile) -> Json:
        schema: Json = {"type": "object"}
        if found.required:
            schema["required"] = sorted(found.required)
        if found.properties:
            schema["properties"] = {name: self.schema(each) for name, each in found.properties.items()}
        if found.others:
            schema["additionalProperties"] = self.schema(found.others)
        return schema


def _union(branches: list[Json]) -> Json:
    if len(branches) == 1:
        return branches[0]
    if any("$ref" in branch for branch in branches):
        return {"anyOf": branches}
    keywords = {key: value for branch in branches for key, value in branch.items()}
    return keywords | {"type": [branch["type"] for branch in branches]}
