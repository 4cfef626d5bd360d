"""Holds a shape to a schema: what all values of that shape break, and where they may differ."""

from collections.abc import Iterable, Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from wireproof_plugins.builtin.regression.names import MASKS, may_be_masked
from wireproof_plugins.builtin.regression.shapes import TEXT, UNKNOWN
from wireproof_plugins.lib.base.pointers import escape
from wireproof_plugins.lib.schema.breaches import Breach, breach, describe, json_type
from wireproof_plugins.lib.schema.dialect import Schema, in_place
from wireproof_plugins.lib.schema.properties import Property

_SAMPLES = {"string": "", "integer": 0, "number": 0.5, "boolean": True, "null": None}
# The one type that a keyword says anything about. One that is not listed casts doubt on every type.
_ABOUT = {
    keyword: kind
    for kind, keywords in {
        "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
        "string": "minLength maxLength pattern format",
        "array": "minItems maxItems uniqueItems minContains maxContains "
        "items prefixItems contains unevaluatedItems",
        "object": "minProperties maxProperties required dependentRequired dependentSchemas "
        "properties additionalProperties patternProperties propertyNames unevaluatedProperties",
    }.items()
    for keyword in keywords.split()
}
_FOLLOWED = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
_FOLLOWED |= {"items", "properties", "additionalProperties"}
_STRUCTURAL = ("type", "required", "additionalProperties")


class Doubt(NamedTuple):
    """A place where the answer depends on what a shape leaves out."""

    pointer: str
    deep: bool = True
    """All below it is in doubt too. Otherwise only the value is, and not its type or its keys."""
    fault: str = ""
    """What is wrong with the contract, if that is the cause."""

    def covers(self, pointer: str, keyword: str) -> bool:
        if self.deep:
            return f"{pointer}/".startswith(f"{self.pointer}/")
        return pointer == self.pointer and keyword not in _STRUCTURAL


Mark = Breach | Doubt | Property
"""A proven breach, a doubt, or a property that is proven to be hidden."""


class _At(NamedTuple):
    """A place in a shape, and what the schemas on the way there imply."""

    pointer: str = ""
    excused: frozenset[str] = frozenset()
    entered: frozenset[Schema] = frozenset()


def fit(schema: Schema, shape: Any, hidden: str) -> frozenset[Mark]:
    """`hidden` is the keyword that marks the properties which do not travel in this direction."""
    try:
        return _ShapeCheck(hidden).marks(schema, shape, _At())
    except RecursionError:
        return frozenset([Doubt("")])


def _holds(marks: Iterable[Mark]) -> bool | None:
    kinds = set(map(type, marks))
    return False if Breach in kinds else None if Doubt in kinds else True


def _sample(shape: Any) -> Any:
    return _SAMPLES[shape] if isinstance(shape, str) else shape


def _broken(schema: Schema, keyword: str, shape: Any, at: _At, **details: Any) -> list[Breach]:
    """In the words, and so with the ids, of a real run."""
    error = SimpleNamespace(instance=_sample(shape), kind=SimpleNamespace(**details))
    return describe(schema, keyword, at.pointer, error)


class _ShapeCheck:
    def __init__(self, hidden: str) -> None:
        self._hidden = hidden
        self._known: dict[tuple[Schema, int, _At], frozenset[Mark]] = {}
        self._excused = cache(self._hidden_names)

    def marks(self, schema: Schema, shape: Any, at: _At) -> frozenset[Mark]:
        # Remembered, for nested alternatives would take exponential time.
        if (known := self._known.get(key := (schema, id(shape), at))) is None:
            known = self._known[key] = frozenset(self._find(schema, shape, at))
        return known

    def _find(self, schema: Schema, shape: Any, at: _At) -> Iterator[Mark]:
        if schema in at.entered or (schema.also_null and shape == "null"):
            return
        at = _At(at.pointer, at.excused | self._excused(schema), at.entered | {schema})
        yield from (faults := [Doubt(at.pointer, fault=each.doubt.reason) for each in schema.all_defects()])
        if shape in (TEXT, UNKNOWN):
            yield from self._untyped(schema, shape, at)
            return
        if schema.node.value is False:
            yield from _broken(schema, "not", shape, at)
        kind = json_type(_sample(shape))
        for keyword in schema.assertions:
            if _ABOUT.get(keyword, kind) == kind:
                yield from _asserted(schema, keyword, shape, at)
        others = {keyword for keyword in schema.parts.keys() - _FOLLOWED if _ABOUT.get(keyword, kind) == kind}
        if others and (shape or "contains" in others):
            yield Doubt(at.pointer)
        # What `items` and `additionalProperties` apply to depends on the keywords beside them.
        takes_the_rest = not (faults or others & {"prefixItems", "patternProperties"})
        if kind == "array" and takes_the_rest and (items := schema.parts.get("items")):
            for item in shape:
                yield from self.marks(items, item, _At(f"{at.pointer}/*"))
        if kind == "object":
            yield from self._members(schema, shape, at, takes_the_rest)
        yield from self._in_place(schema, shape, at)

    def _untyped(self, schema: Schema, shape: str, at: _At) -> Iterator[Mark]:
        """Nothing is proven of a value whose type is not known, except that a schema asks nothing of it."""
        asked = schema.assertions.keys() | schema.parts.keys() - {"$ref", "allOf", "anyOf"}
        if shape == TEXT and "string" in schema.assertions.get("type", ()):
            asked -= {"type"}

        def holds(part: Schema) -> bool:
            return _holds(self.marks(part, shape, at)) is True

        parts = schema.parts
        together = filter(None, (parts.get("$ref"), *parts.get("allOf", ())))
        fits_one = "anyOf" not in parts or any(map(holds, parts["anyOf"]))
        if asked or schema.node.value is False or not (fits_one and all(map(holds, together))):
            yield Doubt(at.pointer)

    def _members(
        self, schema: Schema, shape: dict[str, Any], at: _At, takes_the_rest: bool
    ) -> Iterator[Mark]:
        listed = schema.parts.get("properties", {})
        rest = schema.parts.get("additionalProperties") if takes_the_rest else None
        if is_unsure := any(may_be_masked(name, shape) for name in listed):
            yield Doubt(at.pointer)
        for name, child in shape.items():
            if name not in MASKS and (part := listed.get(name)):
                below = _At(f"{at.pointer}/{escape(name)}")
                yield from self.marks(part, child, below)
                marked = [
                    each for each in in_place([part], certain=True) if each.written.get(self._hidden) is True
                ]
                if marked:
                    yield Property(below.pointer, site=marked[0].site_of(self._hidden))
            elif rest and not (is_unsure and name in MASKS):
                if rest.node.value is False:
                    yield from _broken(schema, "additionalProperties", shape, at, unexpected=[name])
                else:
                    for each in child if name in MASKS else [child]:
                        yield from self.marks(rest, each, _At(f"{at.pointer}/*"))

    def _in_place(self, schema: Schema, shape: Any, at: _At) -> Iterator[Mark]:
        parts = schema.parts

        def tested(keyword: str) -> bool | None:
            return _holds(self.marks(parts[keyword], shape, at._replace(excused=frozenset())))

        for part in filter(None, (parts.get("$ref"), *parts.get("allOf", ()))):
            yield from self.marks(part, shape, at)
        for keyword in parts.keys() & {"anyOf", "oneOf"}:
            branches = [self.marks(branch, shape, at) for branch in parts[keyword]]
            yield from _union(schema, keyword, shape, at.pointer, branches)
        if "not" in parts and (held := tested("not")) is not False:
            yield from _broken(schema, "not", shape, at) if held else [Doubt(at.pointer, deep=False)]
        if "if" in parts:
            held = tested("if")
            for keyword, taken in (("then", True), ("else", False)):
                if keyword in parts and held in (taken, None):
                    marks = self.marks(parts[keyword], shape, at)
                    yield from marks if held is taken else [Doubt(at.pointer)] * (not _holds(marks))

    def _hidden_names(self, schema: Schema) -> frozenset[str]:
        """A property that does not travel in this direction cannot be required in it."""
        listed = (each.parts.get("properties", {}).items() for each in in_place([schema], certain=True))
        return frozenset(
            name
            for pairs in listed
            for name, part in pairs
            if any(each.node.get(self._hidden) is True for each in in_place([part]))
        )


def _asserted(schema: Schema, keyword: str, shape: Any, at: _At) -> Iterator[Mark]:
    limit, held = schema.assertions[keyword], None
    kind = json_type(_sample(shape))
    if keyword == "required":
        for name in (name for name in limit if name not in shape and name not in at.excused):
            if may_be_masked(name, shape):
                yield Doubt(f"{at.pointer}/{escape(name)}")
            else:
                yield from _broken(schema, keyword, shape, at, property=name)
        return
    if keyword == "type":
        held = kind in limit or (shape == "integer" and shape in limit)
    elif keyword in ("enum", "const"):
        kinds = set(map(json_type, limit if keyword == "enum" else [limit]))
        held = False if kind not in kinds else True if kind == "null" else None
    elif keyword in ("minItems", "minProperties"):  # a shape has at most as many as the value
        held = True if len(shape) >= limit else None if shape else False
    elif (keyword, limit) in (("minLength", 0), ("uniqueItems", False)) or shape in ([], {}):
        held = True
    if held is False:
        yield from _broken(schema, keyword, shape, at)
    elif held is None:
        yield Doubt(at.pointer, deep=keyword == "dependentRequired")


def _union(
    schema: Schema, keyword: str, shape: Any, pointer: str, branches: list[frozenset[Mark]]
) -> Iterator[Mark]:
    found, answers = json_type(_sample(shape)), list(map(_holds, branches))
    expected = f"{'exactly one' if keyword == 'oneOf' else 'one'} of {len(branches)} alternatives"
    of_this_type = [marks for marks in branches if not any(_is_wrong_type(mark, pointer) for mark in marks)]
    if keyword == "oneOf" and answers.count(True) > 1:
        yield breach(schema, keyword, pointer, found, expected, "a value that fits several")
    elif True in answers and (keyword == "anyOf" or None not in answers):
        yield from (mark for marks in branches if _holds(marks) for mark in marks)
    elif len(of_this_type) == 1:
        yield from (mark for mark in of_this_type[0] if not isinstance(mark, Property))
    else:
        if not (True in answers or None in answers):
            yield breach(schema, keyword, pointer, found, expected, "a value that fits none")
        if of_this_type:  # a real run would explain the branch that the values show was meant
            yield Doubt(pointer)


def _is_wrong_type(mark: Mark, pointer: str) -> bool:
    return isinstance(mark, Breach) and (mark.pointer, mark.keyword) == (pointer, "type")
