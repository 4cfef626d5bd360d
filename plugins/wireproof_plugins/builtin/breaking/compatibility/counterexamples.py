"""Searches for a counterexample: a value that the sender's schema admits and the receiver's refuses."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.compatibility.candidates import (
    CandidateValues,
    Hints,
    hints_of,
    is_plain,
)
from wireproof_plugins.builtin.breaking.compatibility.inclusion import DifferenceCase, Inclusion
from wireproof_plugins.builtin.breaking.compatibility.strings import is_about_text, string_in, strings_beyond
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema_diff.comparing import SchemaComparison, ValueSetPair
from wireproof_plugins.lib.schema_diff.differences import BOUNDS, Step
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema
from wireproof_plugins.lib.schema_diff.value_sets import SchemaPiece, ValueSet

_TRIES, _FEWEST_TRIES, _KEPT = 4_000, 40, 6


class Hop(NamedTuple):
    """A step from a value to one of its members."""

    comparison: SchemaComparison
    pair: ValueSetPair
    step: Step


class Counterexample(NamedTuple):
    """A value that proves a break."""

    value: Any
    """The part of the message that the difference is in, and not the whole message."""


class CounterexampleSearch:
    """Searches in the direction of one `Inclusion`, where its proof has failed."""

    def __init__(self, inclusion: Inclusion) -> None:
        self._inclusion, self._channel = inclusion, inclusion.channel
        comparer = self._channel.comparer
        side = inclusion.by_role(comparer.old, comparer.new)[0]
        self._candidates = CandidateValues(side, self._channel.accepts, comparer.hidden)
        self._hints: Callable[[SchemaComparison], Hints] = cache(
            lambda comparison: hints_of(comparison.old.schemas + comparison.new.schemas)
        )

    def needs_whole_value(self, comparison: SchemaComparison, pair: ValueSetPair) -> bool:
        """True if a refused member does not by itself prove a break.

        The enclosing value may fit another alternative, or may be one that is never sent.
        """
        sent = self._inclusion.by_role(pair.old, pair.new)[0]
        return not is_plain(sent) or bool(self._inclusion.competing(comparison, sent, pair))

    def find(
        self,
        way: tuple[Hop, ...],
        comparison: SchemaComparison,
        case: DifferenceCase,
        value_sets: list[ValueSet],
    ) -> Counterexample | None:
        """Return a counterexample for a difference, or `None` if none is found.

        `way` leads here from the outermost enclosing value that must also be shown to be a counterexample.
        """
        values = (value for value_set in value_sets for value in self._refused(comparison, case, value_set))
        found = [(value, value) for value in islice(values, _KEPT if way else 1)]
        for hop in reversed(way):
            wider = ((leaf, whole) for leaf, part in found for whole in self._enclosing_values(hop, part))
            found = list(islice(wider, _KEPT))
        return Counterexample(found[0][0]) if found else None

    def _refused(
        self, comparison: SchemaComparison, case: DifferenceCase, value_set: ValueSet
    ) -> Iterator[Any]:
        """Yield the values of the set that the sender may send, and that this difference refuses."""
        sent, expected = self._inclusion.by_role(comparison.old, comparison.new)
        is_refused = self._refusal_test(case)
        # If no other alternative could accept the value, the whole schema need not be compiled to ask.
        is_final = not (
            self._channel.is_text
            or case.difference.kind == "unclassified"
            or self._inclusion.competing(comparison, value_set, case.pair)
        )
        drawn = self._candidates.valid(
            sent.schemas, value_set, self._hints(comparison), is_refused, _tries(value_set, sent)
        )
        derived = (
            text
            for text in self._strings_from_patterns(comparison, case, value_set)
            if isinstance(text, str) and is_refused(text) and self._channel.accepts(sent.schemas, text)
        )
        for value in chain(derived, drawn):
            if is_final or self._channel.receiver_rejects(expected.schemas, value):
                yield value

    def _strings_from_patterns(
        self, comparison: SchemaComparison, case: DifferenceCase, value_set: ValueSet
    ) -> Iterator[str | Unknown | None]:
        """Yield the strings that the patterns of the two sides point to."""
        keyword = case.difference.keyword
        if case.pair and is_about_text(value_set, keyword):
            yield from strings_beyond(*self._inclusion.by_role(case.pair.old, case.pair.new), keyword)
        if value_set.type != "string":
            return
        expected = self._inclusion.by_role(comparison.old, comparison.new)[1]
        yield from self._channel.strings_to_parse(value_set, expected)
        others = expected.value_sets.get("string", [])
        if len(others) > 1 and (
            patterns := [found for other in others for found in other.all("pattern")[:1]]
        ):
            yield string_in(value_set, missing=patterns)

    def _enclosing_values(self, hop: Hop, member: Any) -> Iterator[Any]:
        """Yield values that have `member` within them, and that are counterexamples too."""
        comparison, pair, step = hop
        sent, expected = self._inclusion.by_role(comparison.old, comparison.new)
        wholes = self._candidates.holding(
            self._inclusion.by_role(pair.old, pair.new)[0], self._hints(comparison), step, member
        )
        if not self.needs_whole_value(comparison, pair):
            return islice(wholes, 1)
        counterexamples = (
            whole
            for whole in islice(wholes, _tries(pair.old, sent))
            if self._channel.accepts(sent.schemas, whole)
            and self._channel.receiver_rejects(expected.schemas, whole)
        )
        return islice(counterexamples, 2)

    def _refusal_test(self, case: DifferenceCase) -> Callable[[Any], bool]:
        """Return a test that this very difference refuses a value, and not another in the same schema."""
        if not case.pair:
            return lambda _: True
        difference, channel = case.difference, self._channel
        expected = self._inclusion.by_role(case.pair.old, case.pair.new)[1]
        match difference.kind:
            case "required":
                return lambda value: difference.path[0] not in value
            case "values":
                return lambda value: canonical_json(value) not in (expected.values or ())
            case "unclassified":
                needed = expected.required - channel.comparer.hidden(expected)
                known = tuple(
                    _excerpt(piece, piece.keywords.keys() - {"required"}) for piece in expected.pieces
                )
                return lambda value: all(name in value for name in needed) and channel.accepts(known, value)
        keywords = next((group for group, _ in BOUNDS if difference.keyword in group), (difference.keyword,))
        own = tuple(_excerpt(piece, set(keywords)) for piece in expected.pieces)
        return lambda value: channel.refuses(own, value)


def _tries(value_set: ValueSet, resolved: ResolvedSchema) -> int:
    """Return how many candidates to try. Large objects and many alternatives make each try cost more."""
    alternatives = len(resolved.value_sets.get(value_set.type, ())) or 1
    return max(_TRIES // (1 + len(value_set.names) // 3) // alternatives**2, _FEWEST_TRIES)


def _excerpt(piece: SchemaPiece, keywords: set[str]) -> Schema:
    """Return a copy of the schema that has only these keywords."""
    whole = piece.schema
    excerpt = Schema(Node({}, whole.node.file, whole.node.pointer), whole.schemas)
    excerpt.assertions = {key: value for key, value in whole.assertions.items() if key in keywords}
    excerpt.parts = {key: part for key, part in whole.parts.items() if key in keywords}
    excerpt.written = {
        key: whole.written[key] for key in keywords & excerpt.assertions.keys() & whole.written.keys()
    }
    return excerpt
