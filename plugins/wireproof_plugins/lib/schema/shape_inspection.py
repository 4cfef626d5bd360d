"""All that a schema says about a shape: what is proven of every such value, and what is left open."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.dialect import Schema
from wireproof_plugins.lib.schema.inspection import Inspection, Inspectors, in_order, is_proof
from wireproof_plugins.lib.schema.masks import MASKS, WORD, may_be_masked
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import (
    ExtraProperty,
    Property,
    extra_properties,
    pointer_to,
    walk,
)
from wireproof_plugins.lib.schema.shape_check import Doubt, check_shape
from wireproof_plugins.lib.schema.shapes import TEXT, UNKNOWN, type_of_shape

WITHHELD = Unknown("it needs a value, and a suite keeps none", cause="shape-withheld")
_UNSEEN = Unknown("the recorded shape does not show which properties these are", cause="unseen")


class Undecided(Unknown, frozen=True):
    """Breaches that a shape leaves open, and where."""

    doubts: frozenset[Doubt]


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
        _undecided(frozenset(mark for mark in marks if isinstance(mark, Doubt))),
        _UNSEEN if is_unclear or maybe_hidden - {each.pointer for each in hidden} else (),
        _UNSEEN if is_unclear or is_unnamed else (),
    )
    facts: list[Any] = [known if doubt == () else doubt for known, doubt in zip(found, doubts, strict=True)]
    proofs: list[Any] = [known if is_proof(known) else fact for known, fact in zip(found, facts, strict=True)]
    return ShapeInspection(Inspection(*proofs), Inspection(*facts))


def _undecided(doubts: frozenset[Doubt]) -> Undecided | tuple[()]:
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
