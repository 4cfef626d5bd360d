"""Tries to prove that the receiver accepts every value that the sender may send.

A proof that fails shows nothing. Only a counterexample shows a break.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from wireproof_plugins.builtin.breaking.compatibility.candidates import is_plain, listed_values
from wireproof_plugins.builtin.breaking.compatibility.channels import Channel
from wireproof_plugins.builtin.breaking.compatibility.strings import is_about_text, strings_beyond
from wireproof_plugins.lib.schema.model import Schema, in_place, type_constrained_by
from wireproof_plugins.lib.schema_diff.comparing import SchemaComparison, ValueSetPair
from wireproof_plugins.lib.schema_diff.differences import SchemaDifference, Step, is_named
from wireproof_plugins.lib.schema_diff.resolution import are_disjoint, resolve
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, ValueSet

T = TypeVar("T")
OLD, NEW = 0, 1
STRICT, ADDITIONS, OPTIONAL = frozenset[str](), frozenset({"added"}), frozenset({"added", "removed"})
"""Three degrees of leniency. Each names the changes of an optional property that do not count as a break:
none, adding one, or adding or removing one."""

PARENT_KEYWORDS = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}
"""The keywords that mean something only beside another, each with that other keyword."""

_EVALUATING = {
    "unevaluatedProperties": ("additionalProperties", "patternProperties"),
    "unevaluatedItems": ("items", "contains"),
}


@dataclass(frozen=True)
class Clauses:
    """Proves that the sent values meet a keyword that a value set does not model, such as `not` or `if`.

    Each test is sufficient, and none is necessary. In each, `own` is the sender's schema and `clause` the
    receiver's.
    """

    sent: ValueSet
    expected: ValueSet
    is_subset: Callable[[Schema, Schema], bool]
    """True if the receiver's schema admits all that the sender's does."""
    is_superset: Callable[[Schema, Schema], bool]
    """True if the sender's schema admits all that the receiver's does."""
    is_loose_superset: Callable[[Schema, Schema], bool]
    """Like `is_superset`, but new optional properties are ignored."""
    may_meet: Callable[[Schema], bool]
    """True if a sent value may fit this schema of the receiver's."""
    excused: frozenset[str]
    """The sender's new optional properties, where those do not count as a break."""

    def are_met(self, keyword: str) -> bool:
        keyword = PARENT_KEYWORDS.get(keyword, keyword)
        if keyword == "$schema":  # Its dialect is not known.
            return False
        if type_constrained_by(keyword) not in (None, self.sent.type):
            return True
        if keyword == "dependencies":  # Draft 7 has one keyword for these two.
            return all(map(self._dependencies_are_met, self._schemas_with(self.expected, keyword)))
        test = _TESTS.get(keyword, lambda *_: False)
        ours = list(self._schemas_with(self.sent, keyword))
        return all(
            any(test(self, own, clause) for own in (*ours, self._empty_schema))
            if _is_read(clause, keyword)
            else any(
                own.written[keyword] == clause.written[keyword] and not _is_read(own, keyword) for own in ours
            )
            for clause in self._schemas_with(self.expected, keyword)
        )

    def _dependencies_are_met(self, clause: Schema) -> bool:
        parts = [key for key in ("dependentRequired", "dependentSchemas") if _is_read(clause, key)]
        ours = *self._schemas_with(self.sent, "dependencies"), self._empty_schema
        return bool(parts) and all(any(_TESTS[key](self, own, clause) for own in ours) for key in parts)

    @property
    def _empty_schema(self) -> Schema:
        return self.sent.schemas[0].unwritten

    def _schemas_with(self, value_set: ValueSet, keyword: str) -> Iterator[Schema]:
        return (schema for schema in value_set.schemas if keyword in schema.written)

    def _is_subset_at(self, own: Schema, clause: Schema, keyword: str) -> bool:
        return self.is_subset(*(schema.parts.get(keyword) or schema.unwritten for schema in (own, clause)))

    def _by_name(self, own: Schema, clause: Schema, keyword: str) -> bool:
        ours = own.parts.get(keyword, {})
        return all(
            self.is_subset(ours.get(key, own.unwritten), schema)
            for key, schema in clause.parts[keyword].items()
        )

    def _not(self, own: Schema, clause: Schema) -> bool:
        ruled_out = clause.parts["not"]
        return (
            self.is_superset(own.parts["not"], ruled_out)
            if "not" in own.parts
            else not self.may_meet(ruled_out)
        )

    def _if(self, own: Schema, clause: Schema) -> bool:
        condition = clause.parts["if"]
        if "if" in own.parts and not (
            self.is_subset(own.parts["if"], condition) and self.is_superset(own.parts["if"], condition)
        ):
            return False
        return all(self._is_subset_at(own, clause, keyword) for keyword in ("then", "else"))

    def _one_of(self, own: Schema, clause: Schema) -> bool:
        """True if no sent value fits two alternatives. The value sets already show that it fits one."""
        competing = list(filter(self.may_meet, clause.parts["oneOf"]))
        if len(competing) < 2:
            return True
        # Pair each of the receiver's alternatives with a different, wider one of the sender's. Then a value
        # that fitted two of the receiver's would fit two of the sender's, which its own `oneOf` forbids.
        free = dict(enumerate(own.parts.get("oneOf", ())))
        for competitor in competing:
            likeliest = sorted(
                free,
                key=lambda at: (
                    free[at].written != competitor.written,
                    abs(at - clause.parts["oneOf"].index(competitor)),
                ),
            )
            # Only an alternative's own counterpart can have new properties. Any other must be wider as it is.
            position = clause.parts["oneOf"].index(competitor)
            akin = {
                at for at in free if at == position or free[at].property_names & competitor.property_names
            }
            wider = (
                at
                for at in likeliest
                if (self.is_loose_superset if at in akin else self.is_superset)(free[at], competitor)
            )
            if free.pop(next(wider, -1), None) is None:
                return False
        return True

    def _contains(self, own: Schema, clause: Schema) -> bool:
        least, most = clause.assertions.get("minContains", 1), clause.assertions.get("maxContains")
        if "contains" not in own.parts:
            return least == 0 and most is None
        ours, theirs = own.parts["contains"], clause.parts["contains"]
        has_enough = least == 0 or (
            own.assertions.get("minContains", 1) >= least and self.is_subset(ours, theirs)
        )
        return has_enough and (
            most is None
            or (own.assertions.get("maxContains", most + 1) <= most and self.is_superset(ours, theirs))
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
        return (
            not patterns and names <= self.excused and self._is_subset_at(own, clause, "additionalProperties")
        )

    def _unevaluated(self, own: Schema, clause: Schema, keyword: str) -> bool:
        """True if the receiver evaluates every member that the sender may."""
        if _is_open(clause.parts[keyword]):
            return True
        scope, their_scope = in_place([own]), in_place([clause])
        if not any(key in schema.parts for schema in scope for key in ("anyOf", "if", "dependentSchemas")):
            scope = [
                schema for schema in scope if schema in self.sent.schemas
            ]  # No other branch can also apply.
        catches_all = (*_EVALUATING[keyword], keyword)
        if any("if" in schema.parts for schema in scope) or any(
            key in schema.parts and (schema, key) != (own, keyword) for schema in scope for key in catches_all
        ):
            return False
        theirs = [schema for schema in their_scope if schema in self.expected.schemas]
        further = _named_members(scope, keyword) - _named_members(theirs, keyword)
        return further <= self.excused and self._is_subset_at(own, clause, keyword)


def _is_read(schema: Schema, keyword: str) -> bool:
    return keyword in schema.parts or keyword in schema.assertions


def _is_open(schema: Schema | None) -> bool:
    return schema is None or schema.node.value is True or schema.node.value == {}


def _named_members(schemas: list[Schema], keyword: str) -> set[Any]:
    """Return the array positions or property names that have a schema of their own."""
    if keyword == "unevaluatedItems":
        return {at for schema in schemas for at in range(len(schema.parts.get("prefixItems", ())))}
    return {name for schema in schemas for name in schema.parts.get("properties", ())}


_TESTS: dict[str, Callable[[Clauses, Schema, Schema], bool]] = {
    "not": Clauses._not,
    "if": Clauses._if,
    "oneOf": Clauses._one_of,
    "contains": Clauses._contains,
    "dependentRequired": Clauses._dependent_required,
    "dependentSchemas": lambda clauses, *both: clauses._by_name(*both, "dependentSchemas"),
    "propertyNames": lambda clauses, *both: clauses._is_subset_at(*both, "propertyNames"),
    "patternProperties": Clauses._pattern_properties,
    "unevaluatedProperties": lambda clauses, *both: clauses._unevaluated(*both, "unevaluatedProperties"),
    "unevaluatedItems": lambda clauses, *both: clauses._unevaluated(*both, "unevaluatedItems"),
}


class DifferenceCase(NamedTuple):
    """A difference, with the value sets on each side that it affects."""

    difference: SchemaDifference
    old: list[ValueSet]
    new: list[ValueSet]
    pair: ValueSetPair | None = None


def cases_of(comparison: SchemaComparison) -> Iterator[DifferenceCase]:
    old, new = comparison.old.value_sets, comparison.new.value_sets
    if comparison.type_change:
        lost, gained = (
            [value_set for key in a if key not in b for value_set in a[key]]
            for a, b in ((old, new), (new, old))
        )
        yield DifferenceCase(comparison.type_change, lost, gained)
    for match in comparison.matches:
        if isinstance(match, ValueSetPair):
            yield from _cases_within(match)
        else:
            value_set, difference = match
            yield (
                DifferenceCase(difference, [value_set], [])
                if difference.narrows
                else DifferenceCase(difference, [], [value_set])
            )


def _cases_within(pair: ValueSetPair) -> Iterator[DifferenceCase]:
    return (DifferenceCase(difference, [pair.old], [pair.new], pair) for difference in pair.differences)


class Inclusions:
    """Holds an `Inclusion` for each sender and leniency. They call each other, as `not` swaps the roles."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.of = cache(lambda sender, excused: Inclusion(self, sender, excused))
        self._known: dict[Hashable, bool] = {}
        self._assumed: list[Hashable] = []
        self._overlaps: dict[tuple[int, int], bool] = {}

    def may_overlap(self, old: ValueSet, new: ValueSet) -> bool:
        """False if no value is in both sets. They belong to resolved schemas, which keep them alive."""
        if (key := (id(old), id(new))) not in self._overlaps:
            comparer = self.channel.comparer
            self._overlaps[key] = not are_disjoint(old, comparer.old, new, comparer.new)
        return self._overlaps[key]

    def is_proven(self, goal: Hashable, prove: Callable[[], bool]) -> bool:
        """Prove a goal once. A recursive schema leads back to the goal, which is then assumed to hold.

        If the goal fails after all, so does everything that was proved on that assumption.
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
    """Proves inclusion in one direction. `sender` is `OLD` for requests, and `NEW` for responses."""

    def __init__(self, inclusions: Inclusions, sender: int, excused: frozenset[str]) -> None:
        self._inclusions, self.channel, self.sender, self._excused = (
            inclusions,
            inclusions.channel,
            sender,
            excused,
        )
        self._comparer = inclusions.channel.comparer
        self._sides = self.by_role(self._comparer.old, self._comparer.new)
        self.members = cache(lambda pair: list(self._members(pair)))
        self._competing: dict[tuple[SchemaComparison, int], list[ValueSet]] = {}

    def by_role(self, old: T, new: T) -> tuple[T, T]:
        """Reorder (old, new) as (sender's, receiver's), or the reverse."""
        return (old, new) if self.sender == OLD else (new, old)

    def holds(self, sent: AllOf, expected: AllOf) -> bool:
        """True if it is proved that `expected` accepts all that `sent` admits."""
        comparison = self.channel.compare(*self.by_role(sent, expected))
        return not comparison or self._inclusions.is_proven(
            (self, comparison), lambda: self._all_hold([comparison])
        )

    def at_risk(self, comparison: SchemaComparison, case: DifferenceCase) -> list[ValueSet]:
        """Return the sent value sets in which this difference may refuse a value."""
        sent = self.by_role(case.old, case.new)[0]
        if self._is_harmless(case):
            return []
        return [value_set for value_set in sent if not self.covers(comparison, value_set, case.pair)]

    def covers(self, comparison: SchemaComparison, value_set: ValueSet, pair: ValueSetPair | None) -> bool:
        """True if the receiver accepts a whole value set, however that differs from its counterpart."""
        return self._inclusions.is_proven(
            (self, comparison, id(value_set)), lambda: self._covers(comparison, value_set, pair)
        )

    def competing(
        self, comparison: SchemaComparison, value_set: ValueSet, pair: ValueSetPair | None
    ) -> list[ValueSet]:
        """Return the receiver's alternatives, other than the set's counterpart, that may accept a value of
        it.
        """
        if (key := (comparison, id(value_set))) not in self._competing:
            partner = pair and self.by_role(pair.old, pair.new)[1]
            others = self.by_role(comparison.old, comparison.new)[1].value_sets.get(value_set.type, ())
            self._competing[key] = [
                other for other in others if other is not partner and self._may_overlap(value_set, other)
            ]
        return self._competing[key]

    def _covers(self, comparison: SchemaComparison, value_set: ValueSet, pair: ValueSetPair | None) -> bool:
        sent, expected = self.by_role(comparison.old, comparison.new)
        channel = self.channel
        if channel.covers_as_text(sent, value_set, expected, self.holds):
            return True
        is_retyped = value_set.type not in expected.value_sets and not channel.is_text
        # A few values can be tried one by one. A type that is gone whole is left to the pairs below.
        if (listed := listed_values(value_set)) is not None and not (
            is_retyped and is_plain(value_set) and not value_set.pieces
        ):
            return all(
                channel.receiver_accepts(expected.schemas, value) or channel.refuses(sent.schemas, value)
                for value in listed
            )
        strict = self._inclusions.of(self.sender, STRICT)
        pairs = (
            self._comparer.pair(*self.by_role(value_set, competitor))
            for competitor in self.competing(comparison, value_set, pair)
        )
        return any(map(strict._pair_holds, pairs))

    def _pair_holds(self, pair: ValueSetPair) -> bool:
        return all(map(self._is_harmless, _cases_within(pair))) and self._all_hold(
            [comparison for _, comparison in self._members(pair)]
        )

    def _all_hold(self, pending: list[SchemaComparison]) -> bool:
        reached = set(pending)
        while pending:
            self._comparer.old.spend()  # Count a step against the limit on work, which the old side keeps.
            comparison = pending.pop()
            if any(self.at_risk(comparison, case) for case in cases_of(comparison)):
                return False
            for pair in (match for match in comparison.matches if isinstance(match, ValueSetPair)):
                further = [member for _, member in self.members(pair) if member not in reached]
                if further and not self.covers(comparison, self.by_role(pair.old, pair.new)[0], pair):
                    reached.update(further)
                    pending += further
        return True

    def _members(self, pair: ValueSetPair) -> Iterator[tuple[Step, SchemaComparison]]:
        """Yield the members that are sent, and that differ by more than an added or removed property."""
        sent, expected = self.by_role(pair.old, pair.new)
        hidden = self.by_role(*pair.hidden)[0]
        for position, (step, old, new) in enumerate(pair.members):
            if is_named(step) and (step in hidden or self._is_one_sided(step, sent, expected)):
                continue
            is_beyond = any(position >= most for most in sent.all("maxItems"))
            if not is_beyond and (comparison := self.channel.compare(old, new)):
                yield step, comparison

    def _is_one_sided(self, name: str, sent: ValueSet, expected: ValueSet) -> bool:
        """True if only one side mentions the property, and its schema need not be compared."""
        if name not in sent.mentioned:
            others = resolve(self._sides[0], sent.member(name))
            is_excused = self.by_role("added", "removed")[0] in self._excused
            return not others.value_sets or (is_excused and others.admits_anything)
        if name not in expected.mentioned:
            others = resolve(self._sides[1], expected.member(name))
            return others.admits_anything or (
                not others.value_sets and name in self._additions(sent, expected)
            )
        return False

    def _additions(self, sent: ValueSet, expected: ValueSet) -> frozenset[str]:
        if self.sender == NEW and "added" in self._excused:
            return sent.names - sent.required - expected.mentioned
        return frozenset()

    def _is_harmless(self, case: DifferenceCase) -> bool:
        difference = case.difference
        may_refuse = self.by_role(difference.narrows, difference.widens)[0]
        if not case.pair:
            return not may_refuse
        sent, expected = self.by_role(case.pair.old, case.pair.new)
        match difference.kind, difference.keyword:
            case "unclassified", keyword:
                return self._clauses(sent, expected).are_met(keyword)
            case "pattern" | "bound", keyword if is_about_text(sent, keyword):
                is_looser = difference.kind == "bound" and not may_refuse
                return is_looser or not strings_beyond(sent, expected, keyword)
            case "pattern", _:  # Neither a pattern nor a format limits a number.
                return True
            case "multiple", _ if sent.type == "integer" and all(
                1 / step % 1 == 0 for step in expected.all("multipleOf")
            ):
                return True
        return not may_refuse

    def _clauses(self, sent: ValueSet, expected: ValueSet) -> Clauses:
        def is_subset(ours: Schema, theirs: Schema) -> bool:
            return self._inclusions.of(self.sender, STRICT).holds((ours,), (theirs,))

        def is_superset(ours: Schema, theirs: Schema, excused: frozenset[str] = STRICT) -> bool:
            return self._inclusions.of(1 - self.sender, excused).holds((theirs,), (ours,))

        def may_meet(schema: Schema) -> bool:
            value_sets = resolve(self._sides[1], (schema,)).value_sets.get(sent.type, ())
            return any(self._may_overlap(sent, value_set) for value_set in value_sets)

        is_loose_superset = partial(is_superset, excused=self._excused & ADDITIONS)
        return Clauses(
            sent,
            expected,
            is_subset,
            is_superset,
            is_loose_superset,
            may_meet,
            self._additions(sent, expected),
        )

    def _may_overlap(self, sent: ValueSet, expected: ValueSet) -> bool:
        return self._inclusions.may_overlap(*self.by_role(sent, expected))
