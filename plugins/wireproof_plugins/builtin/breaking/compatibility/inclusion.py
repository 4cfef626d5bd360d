"""Keywords that a shape does not hold, such as `not` and `if`: whether a sent shape meets one in any case.

Each test is sufficient, and none is necessary. What it leaves open takes a value to settle.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from wireproof_plugins.builtin.breaking.compatibility.candidates import is_plain, listing
from wireproof_plugins.builtin.breaking.compatibility.channels import Travel
from wireproof_plugins.builtin.breaking.compatibility.scalars import matches_anything
from wireproof_plugins.lib.schema.model import Schema, in_place, type_constrained_by
from wireproof_plugins.lib.schema_diff.comparing import Contrast, Pair
from wireproof_plugins.lib.schema_diff.differences import SchemaDifference, Step
from wireproof_plugins.lib.schema_diff.resolution import disjoint, place_of
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, Shape

T = TypeVar("T")
OLD, NEW = 0, 1
STRICT, ADDITIONS, OPTIONAL = frozenset[str](), frozenset({"added"}), frozenset({"added", "removed"})
"""What may happen to an optional property, of which the other side says nothing, and be no break."""

HEADS = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}
"""Keywords that only mean something beside another."""

_EVALUATING = {
    "unevaluatedProperties": ("additionalProperties", "patternProperties"),
    "unevaluatedItems": ("items", "contains"),
}


@dataclass(frozen=True)
class Clauses:
    sent: Shape
    expected: Shape
    within: Callable[[Schema, Schema], bool]
    """All that the sender's schema admits, the receiver's does."""
    around: Callable[[Schema, Schema], bool]
    """All that the receiver's schema admits, the sender's does."""
    loosely_around: Callable[[Schema, Schema], bool]
    """The same, new optional properties aside."""
    may_meet: Callable[[Schema], bool]
    """A sent value may fit this schema of the receiver's."""
    excused: frozenset[str]
    """The new optional properties of the sent shape, where those are safe."""

    def are_met(self, keyword: str) -> bool:
        keyword = HEADS.get(keyword, keyword)
        if keyword == "$schema":  # of a dialect that is not known
            return False
        if type_constrained_by(keyword) not in (None, self.sent.type):
            return True
        test = _TESTS.get(keyword, lambda *_: False)
        return all(
            keyword in clause.parts.keys() | clause.assertions.keys()
            and any(test(self, own, clause) for own in (*self._with(self.sent, keyword), self._nothing))
            for clause in self._with(self.expected, keyword)
        )

    @property
    def _nothing(self) -> Schema:
        return self.sent.schemas[0].unwritten

    def _with(self, shape: Shape, keyword: str) -> Iterator[Schema]:
        return (schema for schema in shape.schemas if keyword in schema.written)

    def _is_within(self, own: Schema, clause: Schema, keyword: str) -> bool:
        return self.within(*(each.parts.get(keyword) or each.unwritten for each in (own, clause)))

    def _by_name(self, own: Schema, clause: Schema, keyword: str) -> bool:
        ours = own.parts.get(keyword, {})
        return all(self.within(ours.get(key, own.unwritten), it) for key, it in clause.parts[keyword].items())

    def _not(self, own: Schema, clause: Schema) -> bool:
        ruled_out = clause.parts["not"]
        return (
            self.around(own.parts["not"], ruled_out) if "not" in own.parts else not self.may_meet(ruled_out)
        )

    def _if(self, own: Schema, clause: Schema) -> bool:
        question = clause.parts["if"]
        if "if" in own.parts and not (
            self.within(own.parts["if"], question) and self.around(own.parts["if"], question)
        ):
            return False
        return all(self._is_within(own, clause, keyword) for keyword in ("then", "else"))

    def _one_of(self, own: Schema, clause: Schema) -> bool:
        """That a value fits some alternative is in the shapes. Here, it must not fit two."""
        rivals = list(filter(self.may_meet, clause.parts["oneOf"]))
        if len(rivals) < 2:
            return True
        # A value that fitted two of the receiver's would fit two of the sender's.
        free = dict(enumerate(own.parts.get("oneOf", ())))
        for rival in rivals:
            likeliest = sorted(
                free,
                key=lambda at: (
                    free[at].written != rival.written,
                    abs(at - clause.parts["oneOf"].index(rival)),
                ),
            )
            wider = (at for at in likeliest if self.loosely_around(free[at], rival))
            if free.pop(next(wider, -1), None) is None:
                return False
        return True

    def _contains(self, own: Schema, clause: Schema) -> bool:
        least, most = clause.assertions.get("minContains", 1), clause.assertions.get("maxContains")
        if "contains" not in own.parts:
            return least == 0 and most is None
        ours, theirs = own.parts["contains"], clause.parts["contains"]
        has_enough = least == 0 or (
            own.assertions.get("minContains", 1) >= least and self.within(ours, theirs)
        )
        return has_enough and (
            most is None
            or (own.assertions.get("maxContains", most + 1) <= most and self.around(ours, theirs))
        )

    def _dependent_required(self, own: Schema, clause: Schema) -> bool:
        ours = own.assertions.get("dependentRequired", {})
        return all(
            {*names} <= {key, *ours.get(key, ()), *self.sent.required}
            for key, names in clause.assertions["dependentRequired"].items()
        )

    def _pattern_properties(self, own: Schema, clause: Schema) -> bool:
        if not self._by_name(own, clause, "patternProperties"):
            return False
        if _is_open(clause.parts.get("additionalProperties")):
            return True
        patterns, names = (
            {*own.parts.get(key, ())} - {*clause.parts.get(key, ())}
            for key in ("patternProperties", "properties")
        )
        return not patterns and names <= self.excused and self._is_within(own, clause, "additionalProperties")

    def _unevaluated(self, own: Schema, clause: Schema, keyword: str) -> bool:
        """The receiver must evaluate each member that the sender may."""
        if _is_open(clause.parts[keyword]):
            return True
        scope, their_scope = in_place([own]), in_place([clause])
        if not any(key in each.parts for each in scope for key in ("anyOf", "if", "dependentSchemas")):
            scope = [each for each in scope if each in self.sent.schemas]  # no other branch can apply too
        catches_all = (*_EVALUATING[keyword], keyword)
        if any("if" in each.parts for each in scope) or any(
            key in each.parts and (each, key) != (own, keyword) for each in scope for key in catches_all
        ):
            return False
        theirs = [each for each in their_scope if each in self.expected.schemas]
        further = _singled_out(scope, keyword) - _singled_out(theirs, keyword)
        return further <= self.excused and self._is_within(own, clause, keyword)


def _is_open(schema: Schema | None) -> bool:
    return schema is None or schema.node.value is True or schema.node.value == {}


def _singled_out(schemas: list[Schema], keyword: str) -> set[Any]:
    if keyword == "unevaluatedItems":
        return {at for each in schemas for at in range(len(each.parts.get("prefixItems", ())))}
    return {name for each in schemas for name in each.parts.get("properties", ())}


_TESTS: dict[str, Callable[[Clauses, Schema, Schema], bool]] = {
    "not": Clauses._not,
    "if": Clauses._if,
    "oneOf": Clauses._one_of,
    "contains": Clauses._contains,
    "dependentRequired": Clauses._dependent_required,
    "dependentSchemas": lambda clauses, *both: clauses._by_name(*both, "dependentSchemas"),
    "propertyNames": lambda clauses, *both: clauses._is_within(*both, "propertyNames"),
    "patternProperties": Clauses._pattern_properties,
    "unevaluatedProperties": lambda clauses, *both: clauses._unevaluated(*both, "unevaluatedProperties"),
    "unevaluatedItems": lambda clauses, *both: clauses._unevaluated(*both, "unevaluatedItems"),
}


class Case(NamedTuple):
    """A difference, and the shapes on each side that it bears on."""

    difference: SchemaDifference
    old: list[Shape]
    new: list[Shape]
    pair: Pair | None = None


def cases_of(contrast: Contrast) -> Iterator[Case]:
    old, new = contrast.old.shapes, contrast.new.shapes
    if contrast.retyping:
        lost, gained = (
            [each for key in a if key not in b for each in a[key]] for a, b in ((old, new), (new, old))
        )
        yield Case(contrast.retyping, lost, gained)
    for match in contrast.matches:
        if isinstance(match, Pair):
            yield from _cases_within(match)
        else:
            shape, difference = match
            yield Case(difference, [shape], []) if difference.narrows else Case(difference, [], [shape])


def _cases_within(pair: Pair) -> Iterator[Case]:
    return (Case(difference, [pair.old], [pair.new], pair) for difference in pair.differences)


class Inclusions:
    """One for each sender and each leniency. They lean on each other, as for a `not`."""

    def __init__(self, travel: Travel) -> None:
        self.travel = travel
        self.of = cache(lambda sender, excused: Inclusion(self, sender, excused))
        self._known: dict[Hashable, bool] = {}
        self._assumed: list[Hashable] = []

    def is_proven(self, goal: Hashable, prove: Callable[[], bool]) -> bool:
        """Recursive schemas lead back to the goal, which then counts as met.

        If it fails after all, so does whatever was proven on the strength of it.
        """
        if goal in self._known:
            return self._known[goal]
        mark, holds = len(self._assumed), False
        self._assumed.append(goal)
        self._known[goal] = True
        try:
            holds = prove()
        finally:
            while not holds and len(self._assumed) > mark:
                del self._known[self._assumed.pop()]
        self._known[goal] = holds
        return holds


class Inclusion:
    def __init__(self, family: Inclusions, sender: int, excused: frozenset[str]) -> None:
        self._family, self.travel, self.sender, self._excused = family, family.travel, sender, excused
        self._comparison = family.travel.comparison
        self._sides = self.by_role(self._comparison.old, self._comparison.new)
        self.members = cache(lambda pair: list(self._members(pair)))
        self._rivals: dict[tuple[Contrast, int], list[Shape]] = {}

    def by_role(self, old: T, new: T) -> tuple[T, T]:
        """The sender's and the receiver's. It also turns those back into the old and the new."""
        return (old, new) if self.sender == OLD else (new, old)

    def holds(self, sent: AllOf, expected: AllOf) -> bool:
        contrast = self.travel.contrast(*self.by_role(sent, expected))
        return not contrast or self._family.is_proven((self, contrast), lambda: self._all_hold([contrast]))

    def at_risk(self, contrast: Contrast, case: Case) -> list[Shape]:
        """The sent shapes of which the difference may refuse a value."""
        sent = self.by_role(case.old, case.new)[0]
        if self._is_harmless(case):
            return []
        return [shape for shape in sent if not self.covers(contrast, shape, case.pair)]

    def covers(self, contrast: Contrast, shape: Shape, pair: Pair | None) -> bool:
        """Whether the receiver accepts all of a shape, however that differs from its partner."""
        return self._family.is_proven(
            (self, contrast, id(shape)), lambda: self._covers(contrast, shape, pair)
        )

    def rivals(self, contrast: Contrast, shape: Shape, pair: Pair | None) -> list[Shape]:
        """The receiver's alternatives, but for the shape's partner, that may accept a value of it."""
        if (key := (contrast, id(shape))) not in self._rivals:
            partner = pair and self.by_role(pair.old, pair.new)[1]
            others = self.by_role(contrast.old, contrast.new)[1].shapes.get(shape.type, ())
            self._rivals[key] = [
                each for each in others if each is not partner and self._may_overlap(shape, each)
            ]
        return self._rivals[key]

    def _covers(self, contrast: Contrast, shape: Shape, pair: Pair | None) -> bool:
        sent, expected = self.by_role(contrast.old, contrast.new)
        travel = self.travel
        if travel.covers_as_text(sent, shape, expected, self.holds):
            return True
        is_retyped = shape.type not in expected.shapes and not travel.is_text
        if (listed := listing(shape)) is not None and not (
            is_retyped and is_plain(shape) and not shape.pieces
        ):
            return all(
                travel.arrives(expected.schemas, each) or travel.refuses(sent.schemas, each)
                for each in listed
            )
        strict = self._family.of(self.sender, STRICT)
        pairs = (
            self._comparison.pair(*self.by_role(shape, each)) for each in self.rivals(contrast, shape, pair)
        )
        return any(map(strict._pair_holds, pairs))

    def _pair_holds(self, pair: Pair) -> bool:
        return all(map(self._is_harmless, _cases_within(pair))) and self._all_hold(
            [contrast for _, contrast in self._members(pair)]
        )

    def _all_hold(self, pending: list[Contrast]) -> bool:
        reached = set(pending)
        while pending:
            self._comparison.old.spend()
            contrast = pending.pop()
            if any(self.at_risk(contrast, case) for case in cases_of(contrast)):
                return False
            for pair in (each for each in contrast.matches if isinstance(each, Pair)):
                further = [each for _, each in self.members(pair) if each not in reached]
                if further and not self.covers(contrast, self.by_role(pair.old, pair.new)[0], pair):
                    reached.update(further)
                    pending += further
        return True

    def _members(self, pair: Pair) -> Iterator[tuple[Step, Contrast]]:
        """Those that are sent, and differ by more than the coming or going of a property."""
        sent, expected = self.by_role(pair.old, pair.new)
        hidden = self.by_role(*pair.hidden)[0]
        for position, (step, old, new) in enumerate(pair.members):
            if isinstance(step, str) and (step in hidden or self._is_one_sided(step, sent, expected)):
                continue
            is_beyond = any(position >= most for most in sent.all("maxItems"))
            if not is_beyond and (contrast := self.travel.contrast(old, new)):
                yield step, contrast

    def _is_one_sided(self, name: str, sent: Shape, expected: Shape) -> bool:
        if name not in sent.mentioned:
            others = place_of(self._sides[0], sent.member(None))
            is_excused = self.by_role("added", "removed")[0] in self._excused
            return not others.shapes or (is_excused and others.admits_anything)
        if name not in expected.mentioned:
            others = place_of(self._sides[1], expected.member(None))
            return others.admits_anything or (not others.shapes and name in self._additions(sent, expected))
        return False

    def _additions(self, sent: Shape, expected: Shape) -> frozenset[str]:
        if self.sender == NEW and "added" in self._excused:
            return sent.names - sent.required - expected.mentioned
        return frozenset()

    def _is_harmless(self, case: Case) -> bool:
        difference = case.difference
        may_refuse = self.by_role(difference.narrows, difference.widens)[0]
        if not case.pair:
            return not may_refuse
        sent, expected = self.by_role(case.pair.old, case.pair.new)
        match difference.kind, difference.keyword:
            case "unclassed", keyword:
                return self._clauses(sent, expected).are_met(keyword)
            case "pattern", "pattern":
                return all(map(matches_anything, {*expected.all("pattern")} - {*sent.all("pattern")}))
            case "pattern", "format":
                return sent.type != "string" or _asserted_formats(expected) <= _asserted_formats(sent)
            case "multiple", _ if sent.type == "integer" and all(
                1 / step % 1 == 0 for step in expected.all("multipleOf")
            ):
                return True
        return not may_refuse

    def _clauses(self, sent: Shape, expected: Shape) -> Clauses:
        def within(ours: Schema, theirs: Schema) -> bool:
            return self._family.of(self.sender, STRICT).holds((ours,), (theirs,))

        def around(ours: Schema, theirs: Schema, excused: frozenset[str] = STRICT) -> bool:
            return self._family.of(1 - self.sender, excused).holds((theirs,), (ours,))

        def may_meet(schema: Schema) -> bool:
            shapes = place_of(self._sides[1], (schema,)).shapes.get(sent.type, ())
            return any(self._may_overlap(sent, each) for each in shapes)

        loosely_around = partial(around, excused=self._excused & ADDITIONS)
        return Clauses(
            sent, expected, within, around, loosely_around, may_meet, self._additions(sent, expected)
        )

    def _may_overlap(self, sent: Shape, expected: Shape) -> bool:
        return not disjoint(sent, self._sides[0], expected, self._sides[1])


def _asserted_formats(shape: Shape) -> set[Any]:
    return {each.assertions["format"] for each in shape.schemas if "format" in each.assertions}
