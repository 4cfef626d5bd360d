"""Holds a shape to a schema: what all values of that shape break, and where they may differ."""

from collections.abc import Iterable, Iterator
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
from wireproof_plugins.lib.base.json_values import escape, json_type
from wireproof_plugins.lib.schema.breaches import Breach, at_place, describe, union_breach
from wireproof_plugins.lib.schema.contradictions import contradictions_in
from wireproof_plugins.lib.schema.inspection import Inspection, Inspectors, in_order, is_proof
from wireproof_plugins.lib.schema.model import Schema, in_place, type_constrained_by
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import (
    ExtraProperty,
    Property,
    extra_properties,
    hidden_property,
    pointer_to,
    walk,
)
from wireproof_plugins.lib.schema.translation import Translation

# A shape can be followed into these. Any other subschema that applies to it is a doubt.
_FOLLOWED = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
_FOLLOWED |= {"items", "properties", "additionalProperties"}
_STRUCTURAL = ("type", "required", "additionalProperties")


class UnknownPart(NamedTuple):
    """A place where the answer depends on what a shape leaves out."""

    pointer: str
    deep: bool = True
    """All below it is in doubt too. Otherwise only the value is, and not its type or its keys."""
    defect: Unknown | None = None
    """What is wrong with the contract, if that is the cause."""

    def covers(self, pointer: str, keyword: str) -> bool:
        if self.deep:
            return f"{pointer}/".startswith(f"{self.pointer}/")
        return pointer == self.pointer and keyword not in _STRUCTURAL


CheckResult = Breach | UnknownPart | Property
"""A proven breach, a doubt, or a property that is proven to be hidden."""


class _At(NamedTuple):
    """A place in a shape, and what the schemas on the way there imply."""

    pointer: str = ""
    excused: frozenset[str] = frozenset()
    entered: frozenset[Schema] = frozenset()


def check_shape(schema: Schema, shape: Any, translation: Translation) -> frozenset[CheckResult]:
    """`translation` is that of the direction in which the value travels."""
    try:
        return _ShapeCheck(translation).marks(schema, shape, _At())
    except RecursionError:
        return frozenset([UnknownPart("")])


def _holds(marks: Iterable[CheckResult]) -> bool | None:
    kinds = set(map(type, marks))
    return False if Breach in kinds else None if UnknownPart in kinds else True


def _applies(keyword: str, shape: Any) -> bool:
    constrained = "string" if keyword == "format" else type_constrained_by(keyword)
    return constrained in (None, type_of_shape(shape))


def _broken(schema: Schema, keyword: str, shape: Any, at: _At, *names: str) -> list[Breach]:
    """Worded as in a run on values, so that the findings have the same ids."""
    return describe(schema, keyword, at.pointer, type_of_shape(shape), names)


def _excusing(schema: Schema, at: _At, marks: list[CheckResult]) -> Iterable[CheckResult]:
    """Where no value could conform, the contract is at fault."""
    for step, found in contradictions_in(schema).items() if _holds(marks) is False else ():
        doubt = UnknownPart(at.pointer + step, defect=found.unknown)
        marks = [
            doubt if isinstance(each, Breach) and doubt.covers(each.pointer, "") else each for each in marks
        ]
    return marks


class _ShapeCheck:
    def __init__(self, translation: Translation) -> None:
        self._hidden, self._excused = translation.hidden, translation.hidden_names
        self._known: dict[tuple[Schema, int, _At], frozenset[CheckResult]] = {}

    def marks(self, schema: Schema, shape: Any, at: _At) -> frozenset[CheckResult]:
        # Remembered, for nested alternatives would take exponential time.
        if (known := self._known.get(key := (schema, id(shape), at))) is None:
            marks = _excusing(schema, at, list(self._find(schema, shape, at)))
            if shape == "null" and not at.entered:
                marks = (at_place(each, schema) if isinstance(each, Breach) else each for each in marks)
            known = self._known[key] = frozenset(marks)
        return known

    def _find(self, schema: Schema, shape: Any, at: _At) -> Iterator[CheckResult]:
        if schema in at.entered or (schema.also_null and shape == "null"):
            return
        at = _At(at.pointer, at.excused | self._excused(schema), at.entered | {schema})
        yield from (
            defects := [UnknownPart(at.pointer, defect=each.unknown) for each in schema.all_defects()]
        )
        if shape in (TEXT, UNKNOWN):
            yield from self._untyped(schema, shape, at)
            return
        if schema.node.value is False:
            yield from _broken(schema, "not", shape, at)
        kind = type_of_shape(shape)
        for keyword in schema.assertions:
            if _applies(keyword, shape):
                yield from _asserted(schema, keyword, shape, at)
        others = {keyword for keyword in schema.parts.keys() - _FOLLOWED if _applies(keyword, shape)}
        if others and (shape or "contains" in others):
            yield UnknownPart(at.pointer)
        # What `items` and `additionalProperties` apply to depends on the keywords beside them.
        takes_the_rest = not (defects or others & {"prefixItems", "patternProperties"})
        if kind == "array" and takes_the_rest and (items := schema.parts.get("items")):
            for item in shape:
                yield from self.marks(items, item, _At(f"{at.pointer}/*"))
        if kind == "object":
            if schema.subtyping:  # which definition applies depends on a value
                yield UnknownPart(at.pointer)
            yield from self._members(schema, shape, at, takes_the_rest)
        yield from self._in_place(schema, shape, at)

    def _untyped(self, schema: Schema, shape: str, at: _At) -> Iterator[CheckResult]:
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
            yield UnknownPart(at.pointer)

    def _members(
        self, schema: Schema, shape: dict[str, Any], at: _At, takes_the_rest: bool
    ) -> Iterator[CheckResult]:
        listed = schema.parts.get("properties", {})
        rest = schema.parts.get("additionalProperties") if takes_the_rest else None
        if is_unsure := any(may_be_masked(name, shape) for name in listed):
            yield UnknownPart(at.pointer)
        for name, child in shape.items():
            if name not in MASKS and (part := listed.get(name)):
                below = _At(f"{at.pointer}/{escape(name)}")
                yield from self.marks(part, child, below)
                if found := hidden_property(in_place([part], certain=True), self._hidden, below.pointer):
                    yield found
            elif rest and not (is_unsure and name in MASKS):
                if rest.node.value is False:
                    yield from _broken(schema, "additionalProperties", shape, at, name)
                else:
                    for each in child if name in MASKS else [child]:
                        yield from self.marks(rest, each, _At(f"{at.pointer}/*"))

    def _in_place(self, schema: Schema, shape: Any, at: _At) -> Iterator[CheckResult]:
        parts = schema.parts

        def tested(keyword: str) -> bool | None:
            return _holds(self.marks(parts[keyword], shape, at._replace(excused=frozenset())))

        for part in filter(None, (parts.get("$ref"), *parts.get("allOf", ()))):
            yield from self.marks(part, shape, at)
        for keyword in parts.keys() & {"anyOf", "oneOf"}:
            branches = [self.marks(branch, shape, at) for branch in parts[keyword]]
            yield from _union(schema, keyword, shape, at.pointer, branches)
        if "not" in parts and (held := tested("not")) is not False:
            yield from _broken(schema, "not", shape, at) if held else [UnknownPart(at.pointer, deep=False)]
        if "if" in parts:
            held = tested("if")
            for keyword, taken in (("then", True), ("else", False)):
                if keyword in parts and held in (taken, None):
                    marks = self.marks(parts[keyword], shape, at)
                    if held is taken:
                        yield from marks
                    elif not _holds(marks):
                        yield UnknownPart(at.pointer)


def _asserted(schema: Schema, keyword: str, shape: Any, at: _At) -> Iterator[CheckResult]:
    limit, held = schema.assertions[keyword], None
    kind = type_of_shape(shape)
    if keyword == "required":
        for name in (name for name in limit if name not in shape and name not in at.excused):
            if may_be_masked(name, shape):
                yield UnknownPart(f"{at.pointer}/{escape(name)}")
            else:
                yield from _broken(schema, keyword, shape, at, name)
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
        yield UnknownPart(at.pointer, deep=keyword == "dependentRequired")


def _union(
    schema: Schema, keyword: str, shape: Any, pointer: str, branches: list[frozenset[CheckResult]]
) -> Iterator[CheckResult]:
    found, answers = type_of_shape(shape), list(map(_holds, branches))
    of_this_type = [marks for marks in branches if not any(_is_wrong_type(mark, pointer) for mark in marks)]
    if keyword == "oneOf" and answers.count(True) > 1:
        yield union_breach(schema, keyword, pointer, found, fits_several=True)
    elif True in answers and (keyword == "anyOf" or None not in answers):
        yield from (mark for marks in branches if _holds(marks) for mark in marks)
    elif len(of_this_type) == 1:
        yield from (mark for mark in of_this_type[0] if not isinstance(mark, Property))
    else:
        if not (True in answers or None in answers):
            yield union_breach(schema, keyword, pointer, found, fits_several=False)
        if of_this_type:  # a real run would explain the branch that the values show was meant
            yield UnknownPart(pointer)


def _is_wrong_type(mark: CheckResult, pointer: str) -> bool:
    return isinstance(mark, Breach) and (mark.pointer, mark.keyword) == (pointer, "type")


WITHHELD = Unknown("it needs a value, and a suite keeps none", cause="shape-withheld")
_UNSEEN = Unknown("the recorded shape does not show which properties these are", cause="unseen")


class Undecided(Unknown, frozen=True):
    """Breaches that a shape leaves open, and where."""

    doubts: frozenset[UnknownPart]


class ShapeInspection(NamedTuple):
    """A fact is either a list or unknown, so one that is partly proven is given in both ways."""

    proof_first: Inspection
    doubt_first: Inspection


def inspect_shape(schema: Schema | None, shape: Any, inspectors: Inspectors) -> ShapeInspection:
    marks = check_shape(schema, shape, inspectors.validators.translation) if schema else frozenset()
    breaches = [mark for mark in marks if isinstance(mark, Breach)]
    breaches.sort(key=lambda each: (each.pointer, each.keyword, each.expected, each.site))
    hidden = in_order(mark for mark in marks if isinstance(mark, Property))
    extra, maybe_hidden, is_unclear, is_unnamed = list[ExtraProperty](), set[str](), False, False
    for outline, part, pointer in walk(inspectors.outlines.of(schema), shape, _children):
        is_unclear |= outline.is_defective or (part == UNKNOWN and outline.has_parts)
        if outline.has_untracked_mark and part and (part == UNKNOWN or not isinstance(part, str)):
            maybe_hidden.add(pointer)
        if isinstance(part, dict):
            is_unclear |= _may_mask_listed(outline, part)
            members = _sure_members(outline, part)
            types = {key: _sure_type(key, members[key]) for key in members.keys() - {WORD}}
            extra += extra_properties(outline, types, pointer, str)
            for each in extra_properties(outline, {WORD: None} if WORD in members else {}, pointer):
                if any(each.observations):
                    extra.append(each)
                else:  # a run on values would print the name
                    is_unnamed = True
            maybe_hidden.update(
                pointer_to(name, outline, pointer) for name in members if outline.child(name).may_be_hidden
            )
    found = tuple(breaches), hidden, in_order(extra)
    doubts = Inspection(
        _undecided(frozenset(mark for mark in marks if isinstance(mark, UnknownPart))),
        _UNSEEN if is_unclear or maybe_hidden - {each.pointer for each in hidden} else (),
        _UNSEEN if is_unclear or is_unnamed else (),
    )
    facts: list[Any] = [known if doubt == () else doubt for known, doubt in zip(found, doubts, strict=True)]
    proofs: list[Any] = [known if is_proof(known) else fact for known, fact in zip(found, facts, strict=True)]
    return ShapeInspection(Inspection(*proofs), Inspection(*facts))


def _undecided(doubts: frozenset[UnknownPart]) -> Undecided | tuple[()]:
    defects = (each.defect for each in doubts if each.defect is not None)
    why = max(defects, key=lambda each: each.reason, default=WITHHELD)
    return Undecided(why.reason, doubts, cause=why.cause) if doubts else ()


def _sure_type(key: str, shape: Any) -> str:
    return "" if key in MASKS or shape in (TEXT, UNKNOWN) else type_of_shape(shape)


def _may_mask_listed(outline: Outline, shape: dict[str, Any]) -> bool:
    return any(may_be_masked(name, shape) for name in outline.listed)


def _sure_members(outline: Outline, shape: dict[str, Any]) -> dict[str, Any]:
    """Without the masks, if one of them may stand for a listed property."""
    if _may_mask_listed(outline, shape):
        return {name: child for name, child in shape.items() if name not in MASKS}
    return shape


def _children(outline: Outline, shape: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(shape, list):
        yield from ((None, item) for item in shape)
    elif isinstance(shape, dict):
        for name, child in _sure_members(outline, shape).items():
            yield from ((name, each) for each in (child if name in MASKS else [child]))
