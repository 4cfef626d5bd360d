"""Checks a shape, which has keys and types but no values, against a schema.

A breach is reported only if every value of that shape would have it. Where the answer depends on a value,
that part is unknown.
"""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from wireproof import Unknown
from wireproof_plugins.builtin.regression.shapes import (
    MASKS,
    TEXT,
    UNKNOWN,
    WORD,
    may_be_masked,
    type_of_shape,
)
from wireproof_plugins.builtin.regression.suite import NotInSuite
from wireproof_plugins.lib.base.json_values import escape, json_type
from wireproof_plugins.lib.schema.breaches import Breach, at_place, describe, union_breach
from wireproof_plugins.lib.schema.contradictions import contradictions_in
from wireproof_plugins.lib.schema.inspection import Inspection, Inspectors, in_order, is_proof
from wireproof_plugins.lib.schema.model import Schema, in_place, type_constrained_by
from wireproof_plugins.lib.schema.outline import Outline, Outlines
from wireproof_plugins.lib.schema.properties import (
    NEVER_SECRET,
    ExtraProperty,
    Property,
    extra_properties,
    hidden_property,
    pointer_to,
    walk,
)
from wireproof_plugins.lib.schema.translation import Translation

# A shape can be checked against these keywords' subschemas. Any other that applies makes it unknown.
_FOLLOWED = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
_FOLLOWED |= {"items", "properties", "additionalProperties"}
_STRUCTURAL = ("type", "required", "additionalProperties")
_SHAPES_REMEMBERED, _PARTS_REMEMBERED = 512, 4_096


class UnknownPart(NamedTuple):
    """A part of a shape whose validity depends on a value."""

    pointer: str
    deep: bool = True
    """True if all below it is unknown too. Otherwise its type and its keys are still known."""
    defect: Unknown | None = None
    """The defect in the contract, if that is the cause."""

    def covers(self, pointer: str, keyword: str) -> bool:
        """True if a breach of this keyword, at this pointer, could be in the unknown part."""
        if self.deep:
            return f"{pointer}/".startswith(f"{self.pointer}/")
        return pointer == self.pointer and keyword not in _STRUCTURAL


CheckResult = Breach | UnknownPart | Property
"""A proven breach, an unknown part, or a property that is proven to be `readOnly` or `writeOnly`."""


class _ShapeLocation(NamedTuple):
    """A place in a shape, with the required names excused there and the schemas already entered."""

    pointer: str = ""
    excused: frozenset[str] = frozenset()
    entered: frozenset[Schema] = frozenset()


def _holds(results: Iterable[CheckResult]) -> bool | None:
    """True if every value of the shape conforms, false if none does, and otherwise `None`."""
    kinds = set(map(type, results))
    return False if Breach in kinds else None if UnknownPart in kinds else True


def _applies(keyword: str, shape: Any) -> bool:
    constrained = "string" if keyword == "format" else type_constrained_by(keyword)
    return constrained in (None, type_of_shape(shape))


def _breaches(schema: Schema, keyword: str, shape: Any, at: _ShapeLocation, *names: str) -> list[Breach]:
    """Describe a breach as a run on values does, so that the findings have the same ids."""
    return describe(schema, keyword, at.pointer, type_of_shape(shape), names)


def _excuse_contradictions(
    schema: Schema, at: _ShapeLocation, results: list[CheckResult]
) -> Iterable[CheckResult]:
    """Make breaches unknown where no value could conform, because that is a defect of the contract."""
    for step, found in contradictions_in(schema).items() if _holds(results) is False else ():
        unknown = UnknownPart(at.pointer + step, defect=found.unknown)
        results = [
            unknown if isinstance(result, Breach) and unknown.covers(result.pointer, "") else result
            for result in results
        ]
    return results


class _ShapeCheck:
    """Checks shapes that travel in one direction. Most bodies share parts, which it checks once."""

    def __init__(self, translation: Translation) -> None:
        self._hidden, self._excused = translation.hidden, translation.hidden_names
        self._known: dict[tuple[Schema, str, _ShapeLocation], frozenset[CheckResult]] = {}

    def check_body(self, schema: Schema, shape: Any) -> frozenset[CheckResult]:
        if len(self._known) > _PARTS_REMEMBERED:
            self._known.clear()
        try:
            return self.check(schema, shape, _ShapeLocation())
        except RecursionError:
            return frozenset([UnknownPart("")])

    def check(self, schema: Schema, shape: Any, at: _ShapeLocation) -> frozenset[CheckResult]:
        # Without this cache, nested alternatives would take exponential time.
        if (known := self._known.get(key := (schema, repr(shape), at))) is None:
            results = _excuse_contradictions(schema, at, list(self._check_uncached(schema, shape, at)))
            if shape == "null" and not at.entered:
                results = (
                    at_place(result, schema) if isinstance(result, Breach) else result for result in results
                )
            known = self._known[key] = frozenset(results)
        return known

    def _check_uncached(self, schema: Schema, shape: Any, at: _ShapeLocation) -> Iterator[CheckResult]:
        if schema in at.entered or (schema.also_null and shape == "null"):
            return
        at = _ShapeLocation(at.pointer, at.excused | self._excused(schema), at.entered | {schema})
        yield from (
            defects := [UnknownPart(at.pointer, defect=defect.unknown) for defect in schema.all_defects()]
        )
        if shape in (TEXT, UNKNOWN):
            yield from self._check_untyped(schema, shape, at)
            return
        if schema.node.value is False:
            yield from _breaches(schema, "not", shape, at)
        kind = type_of_shape(shape)
        for keyword in schema.assertions:
            if _applies(keyword, shape):
                yield from _check_assertion(schema, keyword, shape, at)
        others = {keyword for keyword in schema.parts.keys() - _FOLLOWED if _applies(keyword, shape)}
        if others and (shape or "contains" in others):
            yield UnknownPart(at.pointer)
        # What `items` and `additionalProperties` apply to depends on the keywords beside them.
        takes_the_rest = not (defects or others & {"prefixItems", "patternProperties"})
        if kind == "array" and takes_the_rest and (items := schema.parts.get("items")):
            for item in shape:
                yield from self.check(items, item, _ShapeLocation(f"{at.pointer}/*"))
        if kind == "object":
            if schema.subtyping:  # which definition applies depends on a value
                yield UnknownPart(at.pointer)
            yield from self._check_members(schema, shape, at, takes_the_rest)
        yield from self._check_in_place(schema, shape, at)

    def _check_untyped(self, schema: Schema, shape: str, at: _ShapeLocation) -> Iterator[CheckResult]:
        """Check a value of unknown type. It passes only if the schema asks nothing of it."""
        asked = schema.assertions.keys() | schema.parts.keys() - {"$ref", "allOf", "anyOf"}
        if shape == TEXT and "string" in schema.assertions.get("type", ()):
            asked -= {"type"}

        def holds(part: Schema) -> bool:
            return _holds(self.check(part, shape, at)) is True

        parts = schema.parts
        together = filter(None, (parts.get("$ref"), *parts.get("allOf", ())))
        fits_one = "anyOf" not in parts or any(map(holds, parts["anyOf"]))
        if asked or schema.node.value is False or not (fits_one and all(map(holds, together))):
            yield UnknownPart(at.pointer)

    def _check_members(
        self, schema: Schema, shape: dict[str, Any], at: _ShapeLocation, takes_the_rest: bool
    ) -> Iterator[CheckResult]:
        listed = schema.parts.get("properties", {})
        rest = schema.parts.get("additionalProperties") if takes_the_rest else None
        if may_mask_listed := any(may_be_masked(name, shape) for name in listed):
            yield UnknownPart(at.pointer)
        for name, child in shape.items():
            if name not in MASKS and (part := listed.get(name)):
                below = _ShapeLocation(f"{at.pointer}/{escape(name)}")
                yield from self.check(part, child, below)
                if found := hidden_property(in_place([part], certain=True), self._hidden, below.pointer):
                    yield found
            elif rest and not (may_mask_listed and name in MASKS):
                if rest.node.value is False:
                    yield from _breaches(schema, "additionalProperties", shape, at, name)
                else:
                    for member in child if name in MASKS else [child]:
                        yield from self.check(rest, member, _ShapeLocation(f"{at.pointer}/*"))

    def _check_in_place(self, schema: Schema, shape: Any, at: _ShapeLocation) -> Iterator[CheckResult]:
        parts = schema.parts

        def tested(keyword: str) -> bool | None:
            return _holds(self.check(parts[keyword], shape, at._replace(excused=frozenset())))

        for part in filter(None, (parts.get("$ref"), *parts.get("allOf", ()))):
            yield from self.check(part, shape, at)
        for keyword in parts.keys() & {"anyOf", "oneOf"}:
            branches = [self.check(branch, shape, at) for branch in parts[keyword]]
            yield from _check_union(schema, keyword, shape, at.pointer, branches)
        if "not" in parts and (held := tested("not")) is not False:
            yield from _breaches(schema, "not", shape, at) if held else [UnknownPart(at.pointer, deep=False)]
        if "if" in parts:
            held = tested("if")
            for keyword, taken in (("then", True), ("else", False)):
                if keyword in parts and held in (taken, None):
                    results = self.check(parts[keyword], shape, at)
                    if held is taken:
                        yield from results
                    elif not _holds(results):
                        yield UnknownPart(at.pointer)


def _check_assertion(schema: Schema, keyword: str, shape: Any, at: _ShapeLocation) -> Iterator[CheckResult]:
    limit, held = schema.assertions[keyword], None
    kind = type_of_shape(shape)
    if keyword == "required":
        for name in (name for name in limit if name not in shape and name not in at.excused):
            if may_be_masked(name, shape):
                yield UnknownPart(f"{at.pointer}/{escape(name)}")
            else:
                yield from _breaches(schema, keyword, shape, at, name)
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
        yield from _breaches(schema, keyword, shape, at)
    elif held is None:
        yield UnknownPart(at.pointer, deep=keyword == "dependentRequired")


def _check_union(
    schema: Schema, keyword: str, shape: Any, pointer: str, branches: list[frozenset[CheckResult]]
) -> Iterator[CheckResult]:
    found, answers = type_of_shape(shape), list(map(_holds, branches))
    of_this_type = [
        results for results in branches if not any(_is_wrong_type(result, pointer) for result in results)
    ]
    if keyword == "oneOf" and answers.count(True) > 1:
        yield union_breach(schema, keyword, pointer, found, fits_several=True)
    elif True in answers and (keyword == "anyOf" or None not in answers):
        yield from (result for results in branches if _holds(results) for result in results)
    elif len(of_this_type) == 1:
        yield from (result for result in of_this_type[0] if not isinstance(result, Property))
    else:
        if not (True in answers or None in answers):
            yield union_breach(schema, keyword, pointer, found, fits_several=False)
        if of_this_type:  # a real run would explain the branch that the values show was meant
            yield UnknownPart(pointer)


def _is_wrong_type(result: CheckResult, pointer: str) -> bool:
    return isinstance(result, Breach) and (result.pointer, result.keyword) == (pointer, "type")


WITHHELD = NotInSuite("it needs a value, and a suite keeps none", cause="shape-withheld")
_UNSEEN = NotInSuite("the recorded shape does not show which properties these are", cause="unseen")


class UndecidedBreaches(Unknown, frozen=True):
    """Says that a shape's breaches are unknown, and in which parts."""

    unknown_parts: frozenset[UnknownPart]


class ShapeInspection(NamedTuple):
    """Two answers for one shape.

    A fact is either a list or unknown, so where it is partly proven, one answer has the list and the other
    has the unknown.
    """

    proof_first: Inspection
    unknown_first: Inspection


class ShapeInspector:
    """Inspects the shapes of either requests or responses, and remembers the latest answers."""

    def __init__(self, inspectors: Inspectors) -> None:
        self.outlines = inspectors.outlines
        check = _ShapeCheck(inspectors.validators.translation)
        self._remembered = lru_cache(_SHAPES_REMEMBERED)(
            lambda schema, text: _inspect_shape(schema, json.loads(text), check, self.outlines)
        )

    def inspect(self, schema: Schema | None, shape: Any) -> ShapeInspection:
        return self._remembered(schema, json.dumps(shape))


def _inspect_shape(
    schema: Schema | None, shape: Any, check: _ShapeCheck, outlines: Outlines
) -> ShapeInspection:
    """Return the breaches, hidden properties and extra properties that a shape shows."""
    results = check.check_body(schema, shape) if schema else frozenset()
    breaches = [result for result in results if isinstance(result, Breach)]
    breaches.sort(key=lambda breach: (breach.pointer, breach.keyword, breach.expected, breach.site))
    hidden = in_order(result for result in results if isinstance(result, Property))
    extra, possibly_hidden, is_unclear, is_unnamed = list[ExtraProperty](), set[str](), False, False
    for outline, part, pointer in walk(outlines.of(schema), shape, _children):
        is_unclear |= outline.is_defective or (part == UNKNOWN and outline.has_parts)
        if outline.has_untracked_mark and part and (part == UNKNOWN or not isinstance(part, str)):
            possibly_hidden.add(pointer)
        if isinstance(part, dict):
            is_unclear |= _may_mask_listed(outline, part)
            members = _known_members(outline, part)
            types = {key: _known_type(key, members[key]) for key in members.keys() - {WORD}}
            extra += extra_properties(outline, types, pointer, str, _unseen_secret)
            for extra_property in extra_properties(outline, {WORD: None} if WORD in members else {}, pointer):
                if any(extra_property.exemptions):
                    extra.append(extra_property)
                else:  # a run on values would print the name
                    is_unnamed = True
            possibly_hidden.update(
                pointer_to(name, outline, pointer) for name in members if outline.child(name).may_be_hidden
            )
    found = tuple(breaches), hidden, in_order(extra)
    unknowns = Inspection(
        _undecided(frozenset(result for result in results if isinstance(result, UnknownPart))),
        _UNSEEN if is_unclear or possibly_hidden - {proven.pointer for proven in hidden} else (),
        _UNSEEN if is_unclear or is_unnamed else (),
    )
    facts: list[Any] = [
        known if unknown == () else unknown for known, unknown in zip(found, unknowns, strict=True)
    ]
    proofs: list[Any] = [known if is_proof(known) else fact for known, fact in zip(found, facts, strict=True)]
    return ShapeInspection(Inspection(*proofs), Inspection(*facts))


def _undecided(unknowns: frozenset[UnknownPart]) -> UndecidedBreaches | tuple[()]:
    defects = (part.defect for part in unknowns if part.defect is not None)
    why = max(defects, key=lambda unknown: unknown.reason, default=WITHHELD)
    return (
        UndecidedBreaches(
            why.reason, unknowns, cause=why.cause, fix=why.fix, actionable=why.actionable, site=why.site
        )
        if unknowns
        else ()
    )


def _unseen_secret(types: dict[str, Any], name: str) -> Unknown | None:
    return None if types[name] in NEVER_SECRET else WITHHELD


def _known_type(key: str, shape: Any) -> str:
    return "" if key in MASKS or shape in (TEXT, UNKNOWN) else type_of_shape(shape)


def _may_mask_listed(outline: Outline, shape: dict[str, Any]) -> bool:
    return any(may_be_masked(name, shape) for name in outline.listed)


def _known_members(outline: Outline, shape: dict[str, Any]) -> dict[str, Any]:
    """Return an object's members, without the masks if one may stand for a listed property."""
    if _may_mask_listed(outline, shape):
        return {name: child for name, child in shape.items() if name not in MASKS}
    return shape


def _children(outline: Outline, shape: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(shape, list):
        yield from ((None, item) for item in shape)
    elif isinstance(shape, dict):
        for name, child in _known_members(outline, shape).items():
            yield from ((name, member) for member in (child if name in MASKS else [child]))
