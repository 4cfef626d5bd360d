"""What a shape proves about a value or a body, beside what it leaves open."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from wireproof import Subject, Unknown
from wireproof_plugins.builtin.regression.names import ID, MASKS, WORD, may_be_masked
from wireproof_plugins.builtin.regression.shape_check import Doubt, Mark, fit
from wireproof_plugins.builtin.regression.shapes import UNKNOWN
from wireproof_plugins.builtin.regression.sketches import WITHHELD
from wireproof_plugins.builtin.regression.suite import Sketch
from wireproof_plugins.lib.base.names import printable_name
from wireproof_plugins.lib.base.pointers import escape
from wireproof_plugins.lib.openapi.media import is_json_type
from wireproof_plugins.lib.openapi.model import Media
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import Property

_UNSEEN = Unknown("the recorded shape does not show which properties these are")


class Undecided(Unknown, frozen=True):
    """Breaches that a shape leaves open, and where."""

    doubts: frozenset[Doubt]


class Partly(NamedTuple):
    proven: tuple[Any, ...] = ()
    doubt: Unknown | None = None
    """Why there may be more."""


class BodyFacts(NamedTuple):
    breaches: Partly
    hidden: Partly
    unlisted: Partly


def split(subject: Subject, **fields: Partly) -> list[Subject]:
    """A subject with both proof and doubt becomes two, so that neither hides the other."""
    first = {name: proven if proven or doubt is None else doubt for name, (proven, doubt) in fields.items()}
    second = {name: proven if doubt is None else doubt for name, (proven, doubt) in fields.items()}
    return list(dict.fromkeys(replace(subject, **each) for each in (first, second)))


def breaches_among(marks: frozenset[Mark]) -> Partly:
    breaches = (mark for mark in marks if isinstance(mark, Breach))
    proven = tuple(sorted(breaches, key=lambda each: (each.pointer, each.keyword, each.expected, each.site)))
    if not (doubts := frozenset(mark for mark in marks if isinstance(mark, Doubt))):
        return Partly(proven)
    return Partly(proven, Undecided(max(doubt.fault for doubt in doubts) or WITHHELD.reason, doubts))


def body_facts(sketch: Sketch, media: Media, outline: Outline, hidden: str) -> BodyFacts | None:
    """`None` where the body's shape says nothing."""
    if sketch.shape is None or not (
        is_json_type(sketch.media_type or "") or _is_flat_form(sketch.shape, media, outline)
    ):
        return None
    marks = fit(media.schema, sketch.shape, hidden) if media.schema else frozenset()
    marked = _sorted(mark for mark in marks if isinstance(mark, Property))
    remarks = set(_remarks(outline, sketch.shape, "", hidden))
    unproven = {each and each.pointer for kind, each in remarks if kind == "hidden"}
    unproven -= {each.pointer for each in marked}
    unlisted = _sorted(each for kind, each in remarks if kind == "unlisted" and each)
    return BodyFacts(
        breaches_among(marks),
        Partly(marked, _UNSEEN if unproven else None),
        Partly(unlisted, _UNSEEN if ("unlisted", None) in remarks else None),
    )


def _sorted(properties: Iterable[Property]) -> tuple[Property, ...]:
    return tuple(sorted(properties, key=lambda each: (each.pointer, each.site)))


def _is_flat_form(shape: Any, media: Media, outline: Outline) -> bool:
    """Whether each field is one property, and is read in one way."""
    return outline.types <= {"object", "null"} and not (
        any("[" in name or name == ID for name in shape)
        or any("object" in each.types for each in outline.properties.values())
        or any(each.parts.keys() & {"oneOf", "not", "if"} for each in outline.members)
        or any(each.style == "deepObject" or each.media_types for each in media.encodings.values())
    )


_Remark = tuple[Literal["hidden", "unlisted"], Property | None]
_ANYTHING: tuple[_Remark, ...] = ("hidden", None), ("unlisted", None)


def _remarks(outline: Outline, shape: Any, pointer: str, hidden: str) -> Iterator[_Remark]:
    """The properties that are unlisted and those that may be hidden; `None` for any that cannot be named."""
    has_parts = outline.properties or outline.items.roots or outline.others.roots
    if (shape == UNKNOWN and has_parts) or any(any(each.all_defects()) for each in outline.members):
        yield from _ANYTHING
    if isinstance(shape, list):
        for item in shape:
            yield from _remarks(outline.items, item, f"{pointer}/*", hidden)
    elif isinstance(shape, dict) and outline.roots:
        if is_unsure := any(may_be_masked(name, shape) for name in outline.listed):
            yield from _ANYTHING
        for name, child in shape.items():
            if is_unsure and name in MASKS:
                continue
            if outline.is_silent_on_others and name not in outline.listed:
                named = Property(f"{pointer}/{escape(printable_name(name))}", site=outline.roots[0].node.site)
                yield "unlisted", None if name == WORD else named
            below = f"{pointer}/{escape(name) if name in outline.properties else '*'}"
            if outline.child(name).marks(hidden):
                yield "hidden", Property(below)
            for each in child if name in MASKS else [child]:
                yield from _remarks(outline.child(name), each, below, hidden)
