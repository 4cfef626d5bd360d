"""Models how a value gets from sender to receiver: in which direction, and whether as JSON or as text."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.compatibility.copies import Copies
from wireproof_plugins.builtin.breaking.compatibility.strings import string_in, strings_beyond
from wireproof_plugins.lib.openapi.coercion import coerce, retypings
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.validation import Validators
from wireproof_plugins.lib.schema_diff.comparing import SchemaComparer, SchemaComparison, Types
from wireproof_plugins.lib.schema_diff.fingerprints import Side
from wireproof_plugins.lib.schema_diff.patterns import find_string
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema, resolve
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, ValueSet, resolve_bare_ref, resolve_bare_refs

_CONTAINERS = "array", "object"
_INTEGER = "^-?[0-9]+$"


class DirectedComparer(SchemaComparer):
    """Compares two contracts' schemas for values that go one way, the way that `validators` judge."""

    def __init__(self, old: Side, new: Side, copies: Copies, validators: Validators) -> None:
        super().__init__(old, new)
        self.validators, self._copies = validators, copies
        self._read_alike = old.reads_like(new)

    def hidden(self, value_set: ValueSet) -> frozenset[str]:
        if not value_set.names:
            return frozenset()
        return frozenset().union(*map(self.validators.translation.hidden_names, value_set.schemas))

    def keeps(self, old: ValueSet, new: ValueSet, name: str) -> bool:
        was, now = old.sole_listing, new.sole_listing
        if not (self._read_alike and was and now and name in was.value and name in now.value):
            return False
        return self._copies.are(was[name], now[name])

    def are_written_alike(self, old: AllOf, new: AllOf) -> bool:
        pairs = zip(old, new, strict=True)
        return len(old) == len(new) and all(self._copies.are(was.node, now.node) for was, now in pairs)


class Channel:
    """Carries values as JSON, so that the receiver gets exactly what was sent."""

    is_text = False

    def __init__(self, comparer: DirectedComparer) -> None:
        self.comparer = comparer
        self._validator = comparer.validators.of

    def compare(self, old: AllOf, new: AllOf, types: Types = None) -> SchemaComparison | None:
        return self.comparer.compare(resolve_bare_refs(old), resolve_bare_refs(new), types)

    def accepts(self, schemas: AllOf, value: Any) -> bool:
        """True if the schemas surely accept the value.

        A defect in the contract leaves a value neither accepted nor refused.
        """
        text = _encoded(value)
        return bool(text) and all(
            self._validator(resolve_bare_ref(schema)).accepts(text) for schema in schemas
        )

    def refuses(self, schemas: AllOf, value: Any) -> bool:
        """True if one of the schemas surely refuses the value."""
        text = _encoded(value)
        found = (self._validator(resolve_bare_ref(schema)).breaches(text) for schema in schemas if text)
        return any(not isinstance(breaches, Unknown) and breaches for breaches in found)

    def receiver_accepts(self, expected: AllOf, value: Any) -> bool:
        """True if the receiver can parse the value into one that its schemas accept."""
        return any(self.accepts(expected, parsed) for parsed in self.parsings(expected, value))

    def receiver_rejects(self, expected: AllOf, value: Any) -> bool:
        """True if the receiver's schemas refuse the value, however it is parsed."""
        return all(self.refuses(expected, parsed) for parsed in self.parsings(expected, value))

    def parsings(self, expected: AllOf, value: Any) -> Iterable[Any]:
        """Return the values that a receiver with these schemas may parse the sent value as."""
        return (value,)

    def covers_as_text(
        self,
        sent: ResolvedSchema,
        value_set: ValueSet,
        expected: ResolvedSchema,
        holds: Callable[[AllOf, AllOf], bool],
    ) -> bool:
        """True if the receiver accepts a whole value set by parsing it as another type."""
        return False

    def strings_to_parse(self, sent: ValueSet, expected: ResolvedSchema) -> Iterator[str | Unknown | None]:
        """Look for strings of the set that the receiver may fail to parse as another type."""
        return iter(())


def is_all_text(media_type: str) -> bool:
    """True for a syntax in which `7` and `"7"` are the same."""
    return media_type.startswith("multipart/") or media_type.endswith(
        ("xml", "csv", "separated-values", "form-urlencoded")
    )


def _encoded(value: Any) -> bytes:
    try:
        return encode(value)
    except UnicodeEncodeError:
        return b""


class TextChannel(Channel):
    """Carries parameters, headers and form fields.

    They are text on the wire, where `7` and `"7"` are the same.
    """

    is_text = True

    def __init__(
        self, comparer: DirectedComparer, outlines: Outlines, *, joins: bool, delimiter: str = ""
    ) -> None:
        """`joins` is true if an array or an object is sent as one text, and not as a pair for each member.

        If the receiver expects an array as one text, it splits that at `delimiter`.
        """
        super().__init__(comparer)
        self._outlines, self._joins, self._delimiter = outlines, joins, delimiter

    def parsings(self, expected: AllOf, value: Any) -> Iterator[Any]:
        outline, text = self._outlines.of(*expected), _as_text(value)
        if isinstance(text, str) and self._delimiter and self._delimiter in text and "array" in outline.types:
            yield from retypings(coerce(text.split(self._delimiter), outline), outline)
            return
        yield value
        yield from retypings(coerce(text, outline), outline)
        if isinstance(text, str) and "array" in outline.types:
            yield coerce([text], outline)
        elif isinstance(text, list) and self._joins:
            yield coerce(",".join(map(str, text)), outline)

    def covers_as_text(
        self,
        sent: ResolvedSchema,
        value_set: ValueSet,
        expected: ResolvedSchema,
        holds: Callable[[AllOf, AllOf], bool],
    ) -> bool:
        if value_set.type == "null":  # Nothing is sent for a null (RFC 6570).
            return True
        is_container = value_set.type in _CONTAINERS
        if is_container and "string" in sent.value_sets and _is_untyped(value_set):
            return True
        if any(strings.is_whole_type for strings in expected.value_sets.get("string", ())):
            return self._joins or not is_container
        if is_container or _is_spelt_alike(value_set, expected):
            return not is_container
        if "array" not in self._outlines.of(*expected.schemas).types:
            return False
        may_split = (
            self._delimiter and value_set.type == "string" and string_in(value_set, [self._mark]) is not None
        )
        return any(
            _takes_any_parts(value_set, arrays, expected)
            if may_split
            else holds(sent.schemas, arrays.item(0))
            for arrays in expected.value_sets.get("array", ())
            if _takes_one_item(arrays)
        )

    def strings_to_parse(self, sent: ValueSet, expected: ResolvedSchema) -> Iterator[str | Unknown | None]:
        if "integer" in expected.value_sets:
            yield string_in(sent, missing=[_INTEGER])
        for arrays in expected.value_sets.get("array", ()):
            for item in resolve(expected.side, arrays.item(0)).value_sets.get("string", ()):
                for keyword in ("pattern", "format", "minLength", "maxLength"):
                    yield from strings_beyond(sent, item, keyword)
            if self._delimiter:
                part = f"[^{self._mark}]+"
                for count in (1, *map(int, arrays.all("maxItems"))):
                    yield string_in(sent, [f"^({part}{self._mark}){{{count}}}{part}"])
                yield string_in(sent, [self._mark])

    @property
    def _mark(self) -> str:
        """The delimiter, as a pattern."""
        return f"\\u{ord(self._delimiter):04x}"


def _is_spelt_alike(sent: ValueSet, expected: ResolvedSchema) -> bool:
    """True if the receiver takes integers as strings of digits, or the reverse."""
    if sent.type == "string":
        takes_integers = any(integers.is_whole_type for integers in expected.value_sets.get("integer", ()))
        return takes_integers and string_in(sent, missing=[_INTEGER]) is None
    is_natural = any(least >= 0 for least in sent.all("minimum") + sent.all("exclusiveMinimum"))
    spelling = frozenset({f"^{'' if is_natural else '-?'}(0|[1-9][0-9]*)$"})
    return sent.type == "integer" and any(
        _has_only(strings, "pattern")
        and all(find_string(spelling, frozenset({pattern})) is None for pattern in strings.all("pattern"))
        for strings in expected.value_sets.get("string", ())
    )


def _takes_any_parts(sent: ValueSet, arrays: ValueSet, expected: ResolvedSchema) -> bool:
    """True if the arrays hold every list that a sent string may split into."""
    items = resolve(expected.side, arrays.item(0)).value_sets.get("string", ())
    is_limited = arrays.positions or arrays.all("maxItems") or any(arrays.all("uniqueItems"))
    return not is_limited and any(
        _has_only(item, "maxLength") and not strings_beyond(sent, item, "maxLength") for item in items
    )


def _has_only(value_set: ValueSet, keyword: str) -> bool:
    """True if no other keyword limits the set."""
    is_open = value_set.values is None and not value_set.opaque
    return value_set.is_whole_type or (
        is_open and all(piece.keywords.keys() == {keyword} for piece in value_set.pieces)
    )


def _is_untyped(value_set: ValueSet) -> bool:
    """True if the set exists only because no `type` rules it out. Text has no structure unless given one."""
    return value_set.is_whole_type and not any("type" in schema.assertions for schema in value_set.schemas)


def _takes_one_item(array: ValueSet) -> bool:
    counts: Iterable[bool] = (
        *(n <= 1 for n in array.all("minItems")),
        *(n >= 1 for n in array.all("maxItems")),
    )
    return array.values is None and not array.opaque and all(counts)


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_text, value))
    if isinstance(value, dict):
        return {name: _as_text(member) for name, member in value.items()}
    return str(value) if isinstance(value, str | float) else json.dumps(value)
