"""Looks for a value that proves a break: the sender's schema admits it, and the receiver's refuses it."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from wireproof_plugins.builtin.breaking.compatibility.candidates import Hints, Samples, hints_of, is_plain
from wireproof_plugins.builtin.breaking.compatibility.inclusion import Case, Inclusion
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema_diff.comparing import Contrast, Pair
from wireproof_plugins.lib.schema_diff.differences import BOUNDS, Step
from wireproof_plugins.lib.schema_diff.resolution import Place
from wireproof_plugins.lib.schema_diff.value_sets import Piece, Shape

_TRIES, _FEWEST_TRIES, _KEPT = 4_000, 40, 6


class Hop(NamedTuple):
    """A step from a value to one of its members."""

    contrast: Contrast
    pair: Pair
    step: Step


class Witness(NamedTuple):
    value: Any
    """At the place of the difference."""


class Witnesses:
    def __init__(self, inclusion: Inclusion) -> None:
        self._inclusion, self._travel = inclusion, inclusion.travel
        comparison = self._travel.comparison
        side = inclusion.by_role(comparison.old, comparison.new)[0]
        self._samples = Samples(side, self._travel.accepts, comparison.hidden)
        self._hints: Callable[[Contrast], Hints] = cache(
            lambda contrast: hints_of(contrast.old.schemas + contrast.new.schemas)
        )

    def is_entangled(self, contrast: Contrast, pair: Pair) -> bool:
        """Whether a value with a refused member may fit another alternative, or may never be sent."""
        sent = self._inclusion.by_role(pair.old, pair.new)[0]
        return not is_plain(sent) or bool(self._inclusion.rivals(contrast, sent, pair))

    def find(
        self, way: tuple[Hop, ...], contrast: Contrast, case: Case, shapes: list[Shape]
    ) -> Witness | None:
        """`way` leads here from the outermost entangled place, where the whole value must still be one."""
        values = (value for shape in shapes for value in self._refused(contrast, case, shape))
        found = [(value, value) for value in islice(values, _KEPT if way else 1)]
        for hop in reversed(way):
            found = list(
                islice(((leaf, whole) for leaf, part in found for whole in self._around(hop, part)), _KEPT)
            )
        return Witness(found[0][0]) if found else None

    def _refused(self, contrast: Contrast, case: Case, shape: Shape) -> Iterator[Any]:
        sent, expected = self._inclusion.by_role(contrast.old, contrast.new)
        is_to_blame = self._blame(case)
        # What the only alternative of its type refuses is refused, which spares compiling a large schema.
        is_final = not (
            self._travel.is_text
            or case.difference.kind == "unclassed"
            or self._inclusion.rivals(contrast, shape, case.pair)
        )
        for value in self._samples.valid(
            sent.schemas, shape, self._hints(contrast), is_to_blame, _tries(shape, sent)
        ):
            if is_final or self._travel.bounces(expected.schemas, value):
                yield value

    def _around(self, hop: Hop, member: Any) -> Iterator[Any]:
        contrast, pair, step = hop
        sent, expected = self._inclusion.by_role(contrast.old, contrast.new)
        wholes = self._samples.holding(
            self._inclusion.by_role(pair.old, pair.new)[0], self._hints(contrast), step, member
        )
        if not self.is_entangled(contrast, pair):
            return islice(wholes, 1)
        telling = (
            whole
            for whole in islice(wholes, _tries(pair.old, sent))
            if self._travel.accepts(sent.schemas, whole) and self._travel.bounces(expected.schemas, whole)
        )
        return islice(telling, 2)

    def _blame(self, case: Case) -> Callable[[Any], bool]:
        """Tests that it is this difference that refuses a value, and not another at the same place."""
        if not case.pair:
            return lambda _: True
        difference, travel = case.difference, self._travel
        expected = self._inclusion.by_role(case.pair.old, case.pair.new)[1]
        match difference.kind:
            case "required":
                return lambda value: difference.path[0] not in value
            case "values":
                return lambda value: canonical_json(value) not in (expected.values or ())
            case "unclassed":
                needed = expected.required - travel.comparison.hidden(expected)
                known = tuple(
                    _excerpt(piece, piece.keywords.keys() - {"required"}) for piece in expected.pieces
                )
                return lambda value: all(name in value for name in needed) and travel.accepts(known, value)
        keywords = next((each for each, _ in BOUNDS if difference.keyword in each), (difference.keyword,))
        own = tuple(_excerpt(piece, set(keywords)) for piece in expected.pieces)
        return lambda value: travel.refuses(own, value)


def _tries(shape: Shape, place: Place) -> int:
    """A large object takes longer to build, and each alternative is both searched and validated against."""
    alternatives = len(place.shapes.get(shape.type, ())) or 1
    return max(_TRIES // (1 + len(shape.names) // 3) // alternatives**2, _FEWEST_TRIES)


def _excerpt(piece: Piece, keywords: set[str]) -> Schema:
    """A schema with only these of its keywords."""
    whole = piece.schema
    excerpt = Schema(Node({}, whole.node.file, whole.node.pointer), whole.schemas)
    excerpt.assertions = {key: value for key, value in whole.assertions.items() if key in keywords}
    excerpt.parts = {key: part for key, part in whole.parts.items() if key in keywords}
    excerpt.written = {
        key: whole.written[key] for key in keywords & excerpt.assertions.keys() & whole.written.keys()
    }
    return excerpt
