"""Generates values from a value set, as candidates for a counterexample.

The *hints* are all the schemas that apply to the same value, on either side. Their bounds, names and
constants tell where to look. A candidate is only likely to be valid, so the caller validates it.
"""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, count, islice, product
from typing import Any

from wireproof_plugins.builtin.breaking.compatibility.scalars import (
    keyword_values,
    numbers,
    sizes,
    strings,
    strings_matching,
)
from wireproof_plugins.lib.base.json_values import canonical_json, narrowest_type
from wireproof_plugins.lib.base.numbers import read_number
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema_diff.differences import Rest, Step
from wireproof_plugins.lib.schema_diff.fingerprints import Side
from wireproof_plugins.lib.schema_diff.resolution import resolve
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, ValueSet, resolve_bare_refs

Hints = Sequence[Schema]
Wanted = Callable[[Any], bool]
Accepts = Callable[[AllOf, Any], bool]

_DEEPEST = 3
_MOST_TRIES, _VALUES_PER_MEMBER, _MOST_MEMBERS, _WIDEST_LISTED_RANGE = 200, 6, 10_000, 256
_LEAF_KEYWORDS = frozenset(
    {"type", "format", "enum", "nullable", "readOnly", "title", "description", "example"}
)
_OTHER_NAMES = "other", "A", "0", "-"


def hints_of(schemas: Iterable[Schema]) -> list[Schema]:
    """Return the schemas that apply to the same value as these, with those under `not` and `if`."""
    found = in_place(schemas)
    return found + in_place(parts_of(found, "not", "if"))


def parts_of(hints: Hints, *keywords: str) -> list[Any]:
    """Return the subschemas that the hints have under these keywords."""
    return [hint.parts[key] for hint in hints for key in keywords if key in hint.parts]


def listed_values(value_set: ValueSet) -> list[Any] | None:
    """Return every value that the set may hold if there are few, and otherwise `None`."""
    if value_set.values is not None:
        return [json.loads(text, parse_float=read_number) for text in sorted(value_set.values)]
    if value_set.type == "integer":
        low = max(value_set.all("minimum") + value_set.all("exclusiveMinimum"), default=None)
        high = min(value_set.all("maximum") + value_set.all("exclusiveMaximum"), default=None)
        if low is not None and high is not None and high - low <= _WIDEST_LISTED_RANGE:
            return list(range(int(low) - 1, int(high) + 2))
    if value_set.type == "number" and any(step == int(step) for step in value_set.all("multipleOf")):
        return []  # Whole numbers belong to the set of type `integer`.
    few: dict[str, list[Any]] = {"boolean": [True, False], "null": [None]}
    return few.get(value_set.type)


class CandidateValues:
    """Generates values for the schemas of one side."""

    def __init__(self, side: Side, accepts: Accepts, hidden: Callable[[ValueSet], frozenset[str]]) -> None:
        self._side, self._accepts, self._hidden = side, accepts, hidden
        self._valid_by_key: dict[Hashable, list[Any]] = {}

    def of(self, value_set: ValueSet, hints: Hints, depth: int = _DEEPEST) -> Iterator[Any]:
        """Yield candidates from a value set, the simplest first."""
        if (listed := listed_values(value_set)) is not None:
            yield from listed
        elif value_set.type in ("object", "array"):
            yield from (self._objects if value_set.type == "object" else self._arrays)(
                value_set, hints, depth
            )
        else:
            drawn = (strings if value_set.type == "string" else numbers)(value_set, hints)
            yield from chain(islice(drawn, 1), _constants(value_set, hints), drawn)

    def valid(
        self,
        schemas: AllOf,
        value_set: ValueSet,
        hints: Hints,
        wanted: Wanted = lambda _: True,
        tries: int = _MOST_TRIES,
    ) -> Iterator[Any]:
        """Yield the wanted candidates that `schemas` accept. The value set is one of their alternatives."""
        is_built = is_plain(value_set) and value_set.type in (
            "object",
            "array",
        )  # It is built from valid members.
        for number, value in enumerate(islice(self.of(value_set, hints), tries)):
            is_sure = number == 0 and (is_built or (is_plain(value_set) and not value_set.pieces))
            if wanted(value) and (is_sure or self._accepts(schemas, value)):
                yield value

    def holding(self, value_set: ValueSet, hints: Hints, step: Step, member: Any) -> Iterator[Any]:
        """Yield objects or arrays from the set that have `member` at `step`."""
        if value_set.type == "object":
            taken = value_set.mentioned.union(*parts_of(hints, "properties"))
            for name in (
                [step] if isinstance(step, str) else islice(_other_names(hints, taken), _VALUES_PER_MEMBER)
            ):
                yield from (
                    whole | {name: member} for whole in islice(self.of(value_set, hints), _MOST_TRIES)
                )
            return
        position = max(map(len, parts_of(hints, "prefixItems")), default=0) if step is Rest.ITEMS else step
        assert isinstance(position, int)
        for size in dict.fromkeys(
            max(size, position + 1) for size in sizes(value_set, hints, "Items", _MOST_MEMBERS)
        ):
            for whole in self._arrays_of_size(value_set, size):
                yield [*whole[:position], member, *whole[position + 1 :]]

    def _one_valid(self, schemas: AllOf) -> list[Any]:
        """Return a list with one valid value, or an empty list if none is found."""
        schemas = resolve_bare_refs(schemas)
        if (key := tuple(map(_values_key, schemas))) not in self._valid_by_key:
            self._valid_by_key[key] = []  # This ends the search in a schema that requires itself.
            self._valid_by_key[key] = list(islice(self._valid(schemas), 1))
        return self._valid_by_key[key]

    def _valid(self, schemas: AllOf) -> Iterator[Any]:
        for value_set in self._value_sets(schemas):
            yield from self.valid(schemas, value_set, hints_of(schemas))

    def _options(self, schemas: AllOf, hints: Hints, depth: int) -> Iterator[Any]:
        """Yield a few values of each alternative, in turns."""
        drawn = [
            list(islice(self.of(value_set, hints, depth - 1), _VALUES_PER_MEMBER))
            for value_set in self._value_sets(schemas)
        ]
        return (values[turn] for turn in range(_VALUES_PER_MEMBER) for values in drawn if turn < len(values))

    def _value_sets(self, schemas: AllOf) -> list[ValueSet]:
        self._side.spend()
        return list(chain.from_iterable(resolve(self._side, resolve_bare_refs(schemas)).value_sets.values()))

    def _objects(self, value_set: ValueSet, hints: Hints, depth: int) -> Iterator[dict[str, Any]]:
        hidden = self._hidden(value_set)

        def with_properties(whole: dict[str, Any], names: Iterable[str], *hinted: Schema) -> dict[str, Any]:
            for name in (name for name in names if name not in hidden):
                also = [
                    properties[name] for properties in parts_of(hinted, "properties") if name in properties
                ]
                for value in self._one_valid((*value_set.member(name), *also)):
                    whole = whole | {name: value}
            return whole

        def padded(whole: dict[str, Any], size: int) -> dict[str, Any]:
            names = chain(sorted(value_set.names - whole.keys()), (f"other{at}" for at in range(size)))
            while len(whole) < size and (name := next(names, None)) is not None:
                whole = with_properties(whole, [name])
            return whole

        least = with_properties({}, sorted(value_set.required))
        if least.keys() != value_set.required - hidden:
            return
        wholes = [padded(least, int(max(value_set.all("minProperties"), default=0)))]
        yield wholes[0]
        if not depth:
            return
        if mistyped := _mistyped_properties(value_set, hints):
            wholes.append(wholes[0] | mistyped)
            yield wholes[-1]
        for hint in hints:
            names = [*hint.assertions.get("required", ()), *_dependent_names([hint])]
            for chosen in (names, [*names, *hint.parts.get("properties", ())]):
                if (whole := with_properties(wholes[0], chosen, hint)) not in wholes:
                    wholes.append(whole)
                    yield whole
        yield from (padded(least, size) for size in sizes(value_set, hints, "Properties", _MOST_TRIES))
        yield from _constants(value_set, hints)
        named = dict.fromkeys(
            chain(_dependent_names(hints), *keyword_values(hints, "required"), *parts_of(hints, "properties"))
        )
        names = [
            *islice(_other_names(hints, named), 2 * _VALUES_PER_MEMBER),
            *(name for name in named if name not in hidden),
        ]
        yield from (with_properties(wholes[0], [name]) for name in names)
        for name in names:
            options = self._options(value_set.member(name), _member_hints(hints, name), depth)
            yield from (
                whole | {name: value} for value, whole in product(options, wholes[:_VALUES_PER_MEMBER])
            )

    def _arrays(self, value_set: ValueSet, hints: Hints, depth: int) -> Iterator[list[Any]]:
        lengths = sizes(value_set, hints, "Items", _MOST_MEMBERS)
        for size in lengths if depth else lengths[:1]:
            yield from self._arrays_of_size(value_set, size)
        if not depth:
            return
        yield from _constants(value_set, hints)
        inner = hints_of(
            chain(parts_of(hints, "items", "contains", "unevaluatedItems"), *parts_of(hints, "prefixItems"))
        )
        wanted = (
            self._one_valid((*value_set.item(value_set.positions), contained))
            for contained in parts_of(hints, "contains")
        )
        options = [
            *chain.from_iterable(wanted),
            *self._options(value_set.item(value_set.positions), inner, depth),
        ]
        counts = {
            int(number) + step
            for number in (1, *keyword_values(hints, "minContains", "maxContains"))
            for step in (-1, 0, 1)
        }
        repeats = sorted(times for times in counts | {*lengths} if 0 < times <= _MOST_TRIES)
        for first in islice(self._arrays_of_size(value_set, value_set.positions), 1):
            yield from ([*first, *[item] * times] for item in options for times in repeats)
            for item, other, times in product(options[:_VALUES_PER_MEMBER], options, repeats):
                yield [*first, *[item] * times, *[other] * max(lengths[0] - times if lengths else 0, 1)]

    def _arrays_of_size(self, value_set: ValueSet, size: int) -> Iterator[list[Any]]:
        """Yield an array of equal items unless they must be unique, and then one of different items."""
        first = [
            value
            for at in range(min(size, value_set.positions))
            for value in self._one_valid(value_set.item(at))
        ]
        rest, missing = value_set.item(value_set.positions), size - min(size, value_set.positions)
        if missing < 2 or not any(value_set.all("uniqueItems")):
            if len(whole := first + (self._one_valid(rest) * missing if missing else [])) == size:
                yield whole
            if missing < 2:
                return
        different: dict[str, Any] = {}
        for value in self._valid(rest):
            different[canonical_json(value)] = value
            if len(first) + len(different) == size:
                yield [*first, *different.values()]
                return


def is_plain(value_set: ValueSet) -> bool:
    """True if the set has no enum and no keyword that could refuse a large enough value of valid members."""
    limited = any(value_set.all(key) for key in ("minProperties", "maxProperties", "maxItems", "uniqueItems"))
    has_defect = any(any(schema.all_defects()) for schema in value_set.schemas)
    return not (limited or value_set.opaque or has_defect) and value_set.values is None


def _values_key(schema: Schema) -> Hashable:
    """Return a key that schemas with the same values share. A contract repeats a few leaves very often."""
    is_leaf = _LEAF_KEYWORDS.issuperset(schema.written) and isinstance(schema.node.value, dict)
    if not is_leaf or schema.defects:
        return schema
    return repr(schema.assertions), schema.also_null, repr(schema.written.get("format"))


def _constants(value_set: ValueSet, hints: Hints) -> Iterator[Any]:
    samples = (hint.written[key] for hint in hints for key in ("example", "default") if key in hint.written)
    values = chain(keyword_values(hints, "const"), *keyword_values(hints, "enum"), samples)
    return (value for value in values if narrowest_type(value) == value_set.type)


def _mistyped_properties(value_set: ValueSet, hints: Hints) -> dict[str, Any]:
    """For each property that only other schemas list, return a value of a type that they refuse."""
    types: dict[str, set[str]] = {}
    for listed in parts_of(hints, "properties"):
        for name in sorted(listed.keys() - value_set.mentioned):
            types.setdefault(name, set()).update(*keyword_values(in_place([listed[name]]), "type"))
    return {name: [] if "boolean" in named else False for name, named in types.items() if named}


def _dependent_names(hints: Hints) -> Iterator[str]:
    """Yield the properties whose presence brings further requirements."""
    return chain(*keyword_values(hints, "dependentRequired"), *parts_of(hints, "dependentSchemas"))


def _other_names(hints: Hints, taken: Iterable[str]) -> Iterator[str]:
    """Yield property names that are not taken."""
    naming = hints_of(parts_of(hints, "propertyNames"))
    patterns = chain(keyword_values(naming, "pattern"), *parts_of(hints, "patternProperties"))
    matching = (name for pattern in patterns for name in islice(strings_matching(pattern, [1]), 1))
    long = ("a" * int(min(limit + 1, _MOST_MEMBERS)) for limit in keyword_values(naming, "maxLength"))
    listed = (name for names in keyword_values(naming, "enum") for name in names if isinstance(name, str))
    names = chain(
        _OTHER_NAMES[:1], matching, long, listed, _OTHER_NAMES[1:], (f"other{at}" for at in count())
    )
    excluded = set(taken)
    return (name for name in names if name not in excluded)


def _member_hints(hints: Hints, name: str) -> list[Schema]:
    named = (properties[name] for properties in parts_of(hints, "properties") if name in properties)
    patterned = (schema for patterns in parts_of(hints, "patternProperties") for schema in patterns.values())
    return hints_of(chain(named, patterned, parts_of(hints, "additionalProperties", "unevaluatedProperties")))
