"""Keywords that a shape does not hold, such as `not` and `if`: whether a sent shape meets one in any case.

Each test is sufficient, and none is necessary. What it leaves open takes a value to settle.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from wireproof_plugins.lib.schema.comparison.shapes import Shape
from wireproof_plugins.lib.schema.model import Schema, in_place, type_constrained_by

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
