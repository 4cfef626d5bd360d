"""How values get from one side to the other: in which direction, and whether as JSON or as text."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.compatibility.copies import Copies
from wireproof_plugins.lib.openapi.coercion import coerce, retypings
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.validation import Validators
from wireproof_plugins.lib.schema_diff.comparing import Comparison, Contrast, Types
from wireproof_plugins.lib.schema_diff.fingerprints import Side
from wireproof_plugins.lib.schema_diff.resolution import Place
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, Shape, essence, target_of

_CONTAINERS = "array", "object"


class Directed(Comparison):
    """Two contracts' schemas, for values that travel in the direction of `validators`."""

    def __init__(self, old: Side, new: Side, copies: Copies, validators: Validators) -> None:
        super().__init__(old, new)
        self.validators, self._copies = validators, copies

    def hidden(self, shape: Shape) -> frozenset[str]:
        if not shape.names:
            return frozenset()
        return frozenset().union(*map(self.validators.translation.hidden_names, shape.schemas))

    def are_written_alike(self, old: AllOf, new: AllOf) -> bool:
        pairs = zip(old, new, strict=True)
        return len(old) == len(new) and all(self._copies.are(was.node, now.node) for was, now in pairs)


class Travel:
    """Of JSON, which arrives as it was sent."""

    is_text = False

    def __init__(self, comparison: Directed) -> None:
        self.comparison = comparison
        self._validator = comparison.validators.of

    def contrast(self, old: AllOf, new: AllOf, types: Types = None) -> Contrast | None:
        return self.comparison.contrast(essence(old), essence(new), types)

    def accepts(self, schemas: AllOf, value: Any) -> bool:
        """Surely: a fault in the contract leaves a value neither accepted nor refused."""
        text = _text(value)
        return bool(text) and all(self._validator(target_of(each)).accepts(text) for each in schemas)

    def refuses(self, schemas: AllOf, value: Any) -> bool:
        text = _text(value)
        found = (self._validator(target_of(each)).breaches(text) for each in schemas if text)
        return any(not isinstance(each, Unknown) and each for each in found)

    def arrives(self, expected: AllOf, value: Any) -> bool:
        return any(self.accepts(expected, each) for each in self.readings(expected, value))

    def bounces(self, expected: AllOf, value: Any) -> bool:
        return all(self.refuses(expected, each) for each in self.readings(expected, value))

    def readings(self, expected: AllOf, value: Any) -> Iterable[Any]:
        """What a receiver with these schemas may take the value for."""
        return (value,)

    def covers_as_text(
        self, sent: Place, shape: Shape, expected: Place, holds: Callable[[AllOf, AllOf], bool]
    ) -> bool:
        """Whether the receiver accepts all of a shape as values of another type."""
        return False


def _text(value: Any) -> bytes:
    try:
        return encode(value)
    except UnicodeEncodeError:
        return b""


class AsText(Travel):
    is_text = True

    def __init__(self, comparison: Directed, outlines: Outlines, *, joins: bool) -> None:
        """`joins` if an array or an object is one text, and not a pair for each member."""
        super().__init__(comparison)
        self._outlines, self._joins = outlines, joins

    def readings(self, expected: AllOf, value: Any) -> Iterator[Any]:
        outline, text = self._outlines.of(*expected), _as_text(value)
        yield value
        yield from retypings(coerce(text, outline), outline)
        if isinstance(text, str) and "array" in outline.types:
            yield coerce([text], outline)
        elif isinstance(text, list) and self._joins:
            yield coerce(",".join(map(str, text)), outline)

    def covers_as_text(
        self, sent: Place, shape: Shape, expected: Place, holds: Callable[[AllOf, AllOf], bool]
    ) -> bool:
        if shape.type == "null":  # RFC 6570: nothing is sent for it
            return True
        is_container = shape.type in _CONTAINERS
        if is_container and "string" in sent.shapes and _is_implied(shape):
            return True
        if any(each.is_whole_type for each in expected.shapes.get("string", ())):
            return self._joins or not is_container
        if is_container or "array" not in self._outlines.of(*expected.schemas).types:
            return False
        lists = (each for each in expected.shapes.get("array", ()) if _takes_one_item(each))
        return any(holds(sent.schemas, each.item(0)) for each in lists)


def _is_implied(shape: Shape) -> bool:
    """Text has no structure unless a schema gives it one."""
    return shape.is_whole_type and not any("type" in each.assertions for each in shape.schemas)


def _takes_one_item(array: Shape) -> bool:
    counts: Iterable[bool] = (
        *(n <= 1 for n in array.all("minItems")),
        *(n >= 1 for n in array.all("maxItems")),
    )
    return array.values is None and not array.unknown and all(counts)


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_text, value))
    if isinstance(value, dict):
        return {name: _as_text(each) for name, each in value.items()}
    return str(value) if isinstance(value, str | float) else json.dumps(value)
