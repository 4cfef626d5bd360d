"""A schema that accepts only values about which there is nothing to say, so that most bodies are read once.

It may refuse too much, for what it refuses is then inspected in detail. It must never accept too much.
"""

from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.validation import Validators

_MOST_OUTLINES = 2_000
_PLAIN_PARTS = {"properties", "additionalProperties", "items"}


def fast_path_schema(root: Outline, validators: Validators, *, unlisted: bool) -> dict[str, Any]:
    """With `unlisted`, it also refuses properties that an object says nothing about."""
    return _FastPath(validators, unlisted).document(root)


class _FastPath:
    def __init__(self, validators: Validators, unlisted: bool) -> None:
        self._validators, self._hidden, self._unlisted = validators, validators.translation.hidden, unlisted
        self._names: dict[tuple[Outline, bool], str] = {}
        self._pending: list[tuple[Outline, bool]] = []
        self._definitions: dict[str, Any] = {}

    def document(self, root: Outline) -> dict[str, Any]:
        whole = self._schema(root, validated=False)
        while self._pending:
            key = self._pending.pop()
            self._definitions[self._names[key]] = (
                self._body(*key) if len(self._names) <= _MOST_OUTLINES else False
            )
        return {"allOf": [whole], "$defs": self._definitions}

    def _schema(self, outline: Outline, validated: bool) -> Any:
        """`validated`: a schema further out already holds the value to the contract's."""
        if not (outline.properties or outline.others.roots or outline.items.roots):
            return True if validated or not outline.roots else self._assertions(outline)[0]
        if (outline, validated) not in self._names:
            self._names[outline, validated] = f"o{len(self._names)}"
            self._pending.append((outline, validated))
        return {"$ref": f"#/$defs/{self._names[outline, validated]}"}

    def _body(self, outline: Outline, validated: bool) -> Any:
        body, validated = ({}, True) if validated else self._assertions(outline)
        if body is False:
            return False
        children = {name: outline.child(name) for name in sorted(outline.listed)}
        hidden = {name for name, child in children.items() if child.marks(self._hidden)}
        if "required" in body:
            body["required"] = [name for name in body["required"] if name not in hidden]
        if children:
            body["properties"] = {
                name: name not in hidden and self._schema(each, validated) for name, each in children.items()
            }
        if outline.others.marks(self._hidden) or (self._unlisted and outline.is_silent_on_others):
            body["additionalProperties"] = False
        elif outline.others.roots:
            body["additionalProperties"] = self._schema(outline.others, validated)
        if outline.items.roots:
            body["items"] = self._schema(outline.items, validated)
        return body

    def _assertions(self, outline: Outline) -> tuple[Any, bool]:
        """What holds the value to its schema, and whether that reaches all the way down."""
        schema, *others = outline.members
        if schema.node.value is False:
            return False, True
        if not (
            others or schema.also_null or schema.parts.keys() - _PLAIN_PARTS or any(schema.all_defects())
        ):
            return dict(schema.assertions), False
        if isinstance(readings := self._validators.of(schema).readings, Unknown):
            return False, True
        self._definitions |= readings[0].document["$defs"]
        return {"$ref": readings[0].document["$ref"]}, True
