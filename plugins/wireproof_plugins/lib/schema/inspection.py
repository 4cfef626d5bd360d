"""All that a schema says about one JSON text. A conforming text is read once, and never decoded."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from wireproof import Site, Unknown, nested_deeper
from wireproof_plugins.lib.base.json_text import is_json
from wireproof_plugins.lib.base.names import MORE_NAMES, NAMES_KEPT
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.compiled import compile_schema
from wireproof_plugins.lib.schema.dialect import Schema
from wireproof_plugins.lib.schema.fast_path import Extras, fast_path_schema, map_probes
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.properties import ExtraProperty, Property, extra_properties, hidden_in, walk
from wireproof_plugins.lib.schema.search import Search
from wireproof_plugins.lib.schema.translation import Hidden
from wireproof_plugins.lib.schema.validation import Validators

P = TypeVar("P", bound=Property)
_Accepts = Callable[[bytes], bool]

MAX_DEPTH = 100
_TOO_DEEP = Unknown(f"the value is nested deeper than the limit of {MAX_DEPTH} levels")
_BEYOND_US = Unknown("the value is JSON, but holds a number or a character that cannot be judged")
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_decode = msgspec.json.Decoder(float_hook=lambda number: msgspec.Raw(number.encode())).decode


class Inspection(NamedTuple):
    breaches: tuple[Breach, ...] | Unknown = ()
    hidden: tuple[Property, ...] | Unknown = ()
    extra: tuple[ExtraProperty, ...] | Unknown = ()

    @property
    def unlisted(self) -> tuple[Property, ...] | Unknown:
        """The extra properties for which the contract offers no explanation."""
        if isinstance(self.extra, Unknown):
            return self.extra
        unexplained = (each for each in self.extra if not any(each.observations))
        return in_order(
            Property(pointer=each.pointer, name=each.name, site=each.site) for each in unexplained
        )

    @property
    def conforms(self) -> bool:
        return self.breaches == ()


CLEAN = Inspection()


def doubted(doubt: Unknown) -> Inspection:
    return Inspection(doubt, doubt, doubt)


def unparsable(what: str, site: Site, pointer: str = "") -> Inspection:
    where = f" at {pointer}" if pointer else ""
    return Inspection((Breach(pointer, "syntax", "", what + where, "text that does not parse", site=site),))


def combined(inspections: Iterable[Inspection]) -> Inspection:
    """Of several values that must all conform. What is proven outweighs what is in doubt."""
    return Inspection(*map(_proven_or_doubted, zip(*inspections, CLEAN, strict=True)))


def _proven_or_doubted(parts: tuple[Any, ...]) -> Any:
    doubts = [part for part in parts if isinstance(part, Unknown)]
    proven = tuple(dict.fromkeys(each for part in parts if not isinstance(part, Unknown) for each in part))
    # A rule may excuse these, and would then pass a value that is partly unread.
    may_be_excused = all(isinstance(each, ExtraProperty) and any(each.observations) for each in proven)
    return doubts[0] if doubts and may_be_excused else proven


class Inspectors:
    """For one contract, and values that travel in one direction."""

    def __init__(self, hidden: Hidden) -> None:
        self.hidden = hidden
        self.validators = Validators(hidden)
        self.outlines = Outlines(self.validators)
        self._of = cache(lambda schema: Inspector(schema, self))
        self._marks = Search(lambda schema: schema.written.get(hidden) is True)
        self._lists = Search(lambda schema: "properties" in schema.parts)

    def of(self, schema: Schema) -> "Inspector":
        return self._of(self.outlines.of(schema).roots[0])

    def narrowed(self, found: Inspection, schemas: Sequence[Schema]) -> Inspection:
        """Without the doubts about what no value could show, under any of these schemas."""
        if isinstance(found.hidden, Unknown) and not any(map(self._marks.may_find, schemas)):
            found = found._replace(hidden=())
        if isinstance(found.extra, Unknown) and not any(map(self._lists.may_find, schemas)):
            found = found._replace(extra=())
        return found


class Inspector:
    def __init__(self, schema: Schema, inspectors: Inspectors) -> None:
        self.schema = schema
        self.outline = inspectors.outlines.of(schema)
        self._validators = inspectors.validators
        self._hidden = inspectors.hidden

    def inspect(self, text: bytes) -> Inspection:
        if len(text) > 2 * MAX_DEPTH and _is_too_deep(text):
            return doubted(_TOO_DEEP)
        try:
            if self.is_clean(text):
                return CLEAN
            return self._with_maps(text) or self._in_detail(text)
        except ValueError:
            return doubted(_BEYOND_US) if is_json(text) else unparsable("JSON", self.schema.node.site)

    @cached_property
    def is_clean(self) -> _Accepts:
        """True only of text about which there is nothing to say. False leaves the question open."""
        return self._fast_path("none")

    def _fast_path(self, extras: Extras) -> _Accepts:
        try:
            return _shared_validator(json.dumps(fast_path_schema(self.outline, self._validators, extras)))
        except ValueError:
            return lambda _: False

    @cached_property
    def _map_probes(self) -> list[tuple[ExtraProperty, _Accepts]]:
        return [(extra, _shared_validator(json.dumps(schema))) for extra, schema in map_probes(self.outline)]

    @cached_property
    def _is_clean_but_for_maps(self) -> _Accepts:
        return self._fast_path("in maps")

    def _with_maps(self, text: bytes) -> Inspection | None:
        """The fast path for a text whose only extra properties are keys of maps."""
        if not (self._map_probes and self._is_clean_but_for_maps(text)):
            return None
        return Inspection(extra=_by_kind({extra for extra, lacks in self._map_probes if not lacks(text)}))

    def _in_detail(self, text: bytes) -> Inspection:
        value = _decode(text)
        breaches = self._validators.of(self.schema).breaches(text)
        extra, may_hide = set[ExtraProperty](), False
        for outline, part, pointer in walk(self.outline, value):
            if isinstance(part, dict):
                may_hide = may_hide or any(outline.child(name).marks(self._hidden) for name in part)
                extra.update(extra_properties(outline, part, pointer))
        hidden = _capped(hidden_in([self.schema], value, self._validators)) if may_hide else ()
        return Inspection(
            breaches, breaches if isinstance(breaches, Unknown) and not hidden else hidden, _by_kind(extra)
        )


@lru_cache(1024)
def _shared_validator(document: str) -> _Accepts:
    """Contracts repeat themselves, and fewer validators are quicker to build and stay in the CPU's cache."""
    return compile_schema(json.loads(document)).is_valid


def in_order(properties: Iterable[P]) -> tuple[P, ...]:
    return tuple(sorted(set(properties), key=lambda each: (each.pointer, each.site, repr(each))))


def _capped(properties: Iterable[P]) -> tuple[P, ...]:
    ordered = in_order(properties)
    return *ordered[:NAMES_KEPT], *(
        replace(each, pointer=MORE_NAMES, name=MORE_NAMES) for each in ordered[NAMES_KEPT:][:1]
    )


def _by_kind(extra: set[ExtraProperty]) -> tuple[ExtraProperty, ...]:
    """Each kind has a cap of its own, so those that a rule excuses never displace the others."""
    kinds = sorted({each.observations for each in extra})
    return tuple(
        kept for kind in kinds for kept in _capped(each for each in extra if each.observations == kind)
    )


def _is_too_deep(text: bytes) -> bool:
    """Peels pairs of brackets off until few are left. Those in strings can mislead, so a yes is checked."""
    brackets = text.translate(_AS_BRACKETS, _ALL_BUT_BRACKETS)
    for peeled in range(MAX_DEPTH):
        if peeled + len(brackets) // 2 <= MAX_DEPTH:
            return False
        brackets = brackets.replace(b"[]", b"")
    try:
        return nested_deeper(_decode(text), MAX_DEPTH)
    except RecursionError:
        return True
    except ValueError:
        return False
