"""How values get from one side to the other: in which direction, and whether as JSON or as text."""

from collections.abc import Callable, Iterable
from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.schema.comparison.contrasts import Comparison, Contrast, Types
from wireproof_plugins.lib.schema.comparison.copies import Copies
from wireproof_plugins.lib.schema.comparison.fingerprints import Side
from wireproof_plugins.lib.schema.comparison.places import Place
from wireproof_plugins.lib.schema.comparison.shapes import AllOf, Shape, essence, target_of
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.validation import Validators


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
