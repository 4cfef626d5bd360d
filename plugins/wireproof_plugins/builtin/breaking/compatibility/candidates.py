"""Draws values from a shape, in search of one that another schema refuses.

*Hints* are all the schemas that have a say at the same place, on either side. Their limits, names and
constants tell where to look. A value is only likely to be valid: whoever takes one asks the validator.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice, product
from typing import Any

from wireproof_plugins.builtin.breaking.compatibility.scalars import (
    matches_of,
    numbers,
    sizes,
    stated,
    strings,
)
from wireproof_plugins.lib.base.json_values import canonical_json, narrowest_type
from wireproof_plugins.lib.base.numbers import read_number
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema_diff.differences import Rest, Step
from wireproof_plugins.lib.schema_diff.fingerprints import Side
from wireproof_plugins.lib.schema_diff.resolution import place_of
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, Shape, essence

Hints = Sequence[Schema]
Wanted = Callable[[Any], bool]
Accepts = Callable[[AllOf, Any], bool]

_DEEPEST = 3
_TRIES, _OPTIONS, _MOST_MEMBERS, _LISTED = 200, 6, 10_000, 256
_OTHER_NAMES = "other", "A", "0", "-"


def hints_of(schemas: Iterable[Schema]) -> list[Schema]:
    found = in_place(schemas)
    return found + in_place(parts_of(found, "not", "if"))


def parts_of(hints: Hints, *keywords: str) -> list[Any]:
    return [hint.parts[key] for hint in hints for key in keywords if key in hint.parts]


def listing(shape: Shape) -> list[Any] | None:
    """Each value that the shape can admit, if there are few."""
    if shape.values is not None:
        return [json.loads(text, parse_float=read_number) for text in sorted(shape.values)]
    if shape.type == "integer":
        low = max(shape.all("minimum") + shape.all("exclusiveMinimum"), default=None)
        high = min(shape.all("maximum") + shape.all("exclusiveMaximum"), default=None)
        if low is not None and high is not None and high - low <= _LISTED:
            return list(range(int(low) - 1, int(high) + 2))
    if shape.type == "number" and any(step == int(step) for step in shape.all("multipleOf")):
        return []
    few: dict[str, list[Any]] = {"boolean": [True, False], "null": [None]}
    return few.get(shape.type)


class Samples:
    def __init__(self, side: Side, accepts: Accepts, hidden: Callable[[Shape], frozenset[str]]) -> None:
        self._side, self._accepts, self._hidden = side, accepts, hidden
        self._ones: dict[AllOf, list[Any]] = {}

    def of(self, shape: Shape, hints: Hints, depth: int = _DEEPEST) -> Iterator[Any]:
        """The plainest first."""
        if (listed := listing(shape)) is not None:
            yield from listed
        elif shape.type in ("object", "array"):
            yield from (self._objects if shape.type == "object" else self._arrays)(shape, hints, depth)
        else:
            drawn = (strings if shape.type == "string" else numbers)(shape, hints)
            yield from chain(islice(drawn, 1), _constants(shape, hints), drawn)

    def valid(
        self, schemas: AllOf, shape: Shape, hints: Hints, wanted: Wanted = lambda _: True, tries: int = _TRIES
    ) -> Iterator[Any]:
        """Those that `schemas` accept, of which the shape is one alternative."""
        is_built = is_plain(shape) and shape.type in ("object", "array")  # of members that are valid
        for number, value in enumerate(islice(self.of(shape, hints), tries)):
            is_sure = number == 0 and (is_built or (is_plain(shape) and not shape.pieces))
            if wanted(value) and (is_sure or self._accepts(schemas, value)):
                yield value

    def holding(self, shape: Shape, hints: Hints, step: Step, member: Any) -> Iterator[Any]:
        """Values of the shape that have `member` at `step`."""
        if shape.type == "object":
            taken = shape.mentioned.union(*parts_of(hints, "properties"))
            for name in [step] if isinstance(step, str) else islice(_other_names(hints, taken), _OPTIONS):
                yield from (whole | {name: member} for whole in islice(self.of(shape, hints), _TRIES))
            return
        position = max(map(len, parts_of(hints, "prefixItems")), default=0) if step is Rest.ITEMS else step
        assert isinstance(position, int)
        for size in dict.fromkeys(
            max(each, position + 1) for each in sizes(shape, hints, "Items", _MOST_MEMBERS)
        ):
            for whole in self._filled(shape, size):
                yield [*whole[:position], member, *whole[position + 1 :]]

    def _one(self, schemas: AllOf) -> list[Any]:
        """A valid value, or nothing if none is found."""
        if (schemas := essence(schemas)) not in self._ones:
            self._ones[schemas] = []  # what requires itself has no finite value that way
            self._ones[schemas] = list(islice(self._valid(schemas), 1))
        return self._ones[schemas]

    def _valid(self, schemas: AllOf) -> Iterator[Any]:
        for shape in self._shapes(schemas):
            yield from self.valid(schemas, shape, hints_of(schemas))

    def _options(self, schemas: AllOf, hints: Hints, depth: int) -> Iterator[Any]:
        """A few values of each shape, in turns."""
        drawn = [list(islice(self.of(each, hints, depth - 1), _OPTIONS)) for each in self._shapes(schemas)]
        return (values[turn] for turn in range(_OPTIONS) for values in drawn if turn < len(values))

    def _shapes(self, schemas: AllOf) -> list[Shape]:
        self._side.spend()
        return list(chain.from_iterable(place_of(self._side, essence(schemas)).shapes.values()))

    def _objects(self, shape: Shape, hints: Hints, depth: int) -> Iterator[dict[str, Any]]:
        hidden = self._hidden(shape)

        def having(whole: dict[str, Any], names: Iterable[str], *hinted: Schema) -> dict[str, Any]:
            for name in (name for name in names if name not in hidden):
                also = [each[name] for each in parts_of(hinted, "properties") if name in each]
                for value in self._one((*shape.member(name), *also)):
                    whole = whole | {name: value}
            return whole

        def padded(whole: dict[str, Any], size: int) -> dict[str, Any]:
            names = chain(sorted(shape.names - whole.keys()), (f"other{at}" for at in range(size)))
            while len(whole) < size and (name := next(names, None)) is not None:
                whole = having(whole, [name])
            return whole

        least = having({}, sorted(shape.required))
        if least.keys() != shape.required - hidden:
            return
        wholes = [padded(least, int(max(shape.all("minProperties"), default=0)))]
        yield wholes[0]
        if not depth:
            return
        if spoilers := _spoilers(shape, hints):
            wholes.append(wholes[0] | spoilers)
            yield wholes[-1]
        for hint in hints:
            names = [*hint.assertions.get("required", ()), *_triggers([hint])]
            for chosen in (names, [*names, *hint.parts.get("properties", ())]):
                if (whole := having(wholes[0], chosen, hint)) not in wholes:
                    wholes.append(whole)
                    yield whole
        yield from (padded(least, size) for size in sizes(shape, hints, "Properties", _TRIES))
        yield from _constants(shape, hints)
        named = dict.fromkeys(
            chain(_triggers(hints), *stated(hints, "required"), *parts_of(hints, "properties"))
        )
        names = [
            *islice(_other_names(hints, named), 2 * _OPTIONS),
            *(each for each in named if each not in hidden),
        ]
        yield from (having(wholes[0], [name]) for name in names)
        for name in names:
            options = self._options(shape.member(name), _member_hints(hints, name), depth)
            yield from (whole | {name: value} for value, whole in product(options, wholes[:_OPTIONS]))

    def _arrays(self, shape: Shape, hints: Hints, depth: int) -> Iterator[list[Any]]:
        lengths = sizes(shape, hints, "Items", _MOST_MEMBERS)
        for size in lengths if depth else lengths[:1]:
            yield from self._filled(shape, size)
        if not depth:
            return
        yield from _constants(shape, hints)
        inner = hints_of(
            chain(parts_of(hints, "items", "contains", "unevaluatedItems"), *parts_of(hints, "prefixItems"))
        )
        wanted = (self._one((*shape.item(shape.positions), each)) for each in parts_of(hints, "contains"))
        options = [*chain.from_iterable(wanted), *self._options(shape.item(shape.positions), inner, depth)]
        counts = {
            int(each) + step
            for each in (1, *stated(hints, "minContains", "maxContains"))
            for step in (-1, 0, 1)
        }
        repeats = sorted(each for each in counts | {*lengths} if 0 < each <= _TRIES)
        for first in islice(self._filled(shape, shape.positions), 1):
            yield from ([*first, *[item] * times] for item in options for times in repeats)
            for item, other, times in product(options[:_OPTIONS], options, repeats):
                yield [*first, *[item] * times, *[other] * max(lengths[0] - times if lengths else 0, 1)]

    def _filled(self, shape: Shape, size: int) -> Iterator[list[Any]]:
        """With equal items, unless they must be unique, and then with different ones."""
        first = [value for at in range(min(size, shape.positions)) for value in self._one(shape.item(at))]
        rest, missing = shape.item(shape.positions), size - min(size, shape.positions)
        if missing < 2 or not any(shape.all("uniqueItems")):
            if len(whole := first + (self._one(rest) * missing if missing else [])) == size:
                yield whole
            if missing < 2:
                return
        different: dict[str, Any] = {}
        for value in self._valid(rest):
            different[canonical_json(value)] = value
            if len(first) + len(different) == size:
                yield [*first, *different.values()]
                return


def is_plain(shape: Shape) -> bool:
    """Whether an object or an array is valid as soon as it is large enough, and each of its members is."""
    limited = any(shape.all(key) for key in ("minProperties", "maxProperties", "maxItems", "uniqueItems"))
    is_faulty = any(any(each.all_defects()) for each in shape.schemas)
    return not (limited or shape.unknown or is_faulty) and shape.values is None


def _constants(shape: Shape, hints: Hints) -> Iterator[Any]:
    samples = (hint.written[key] for hint in hints for key in ("example", "default") if key in hint.written)
    values = chain(stated(hints, "const"), *stated(hints, "enum"), samples)
    return (value for value in values if narrowest_type(value) == shape.type)


def _spoilers(shape: Shape, hints: Hints) -> dict[str, Any]:
    """For each property that only others list, a value of a type that none of them names."""
    types: dict[str, set[str]] = {}
    for listed in parts_of(hints, "properties"):
        for name in sorted(listed.keys() - shape.mentioned):
            types.setdefault(name, set()).update(*stated(in_place([listed[name]]), "type"))
    return {name: [] if "boolean" in named else False for name, named in types.items() if named}


def _triggers(hints: Hints) -> Iterator[str]:
    """The properties whose presence asks for more."""
    return chain(*stated(hints, "dependentRequired"), *parts_of(hints, "dependentSchemas"))


def _other_names(hints: Hints, taken: Iterable[str]) -> Iterator[str]:
    naming = hints_of(parts_of(hints, "propertyNames"))
    patterns = chain(stated(naming, "pattern"), *parts_of(hints, "patternProperties"))
    matching = (name for pattern in patterns for name in islice(matches_of(pattern, [1]), 1))
    long = ("a" * int(min(limit + 1, _MOST_MEMBERS)) for limit in stated(naming, "maxLength"))
    listed = (name for names in stated(naming, "enum") for name in names if isinstance(name, str))
    names = chain(
        _OTHER_NAMES[:1], matching, long, listed, _OTHER_NAMES[1:], (f"other{at}" for at in count())
    )
    excluded = set(taken)
    return (name for name in names if name not in excluded)


def _member_hints(hints: Hints, name: str) -> list[Schema]:
    named = (each[name] for each in parts_of(hints, "properties") if name in each)
    patterned = (schema for each in parts_of(hints, "patternProperties") for schema in each.values())
    return hints_of(chain(named, patterned, parts_of(hints, "additionalProperties", "unevaluatedProperties")))
