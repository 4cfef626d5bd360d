"""Finds a declared parameter or response header in a message, and validates its value."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from wireproof import Unknown, nested_deeper
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.secrets import WAS_REDACTED, is_redacted
from wireproof_plugins.lib.http.syntax import FORM, from_form
from wireproof_plugins.lib.openapi.bodies import parameter_inspector
from wireproof_plugins.lib.openapi.coercion import (
    TOO_MANY_TYPINGS,
    coerce,
    coerce_scalar,
    fails_in_every_typing,
    other_typings,
)
from wireproof_plugins.lib.openapi.model import Parameter
from wireproof_plugins.lib.openapi.styles import (
    Decode,
    Pairs,
    empty_value,
    from_pairs,
    from_text,
    is_spread,
    keys_of,
)
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import (
    MAX_DEPTH,
    TOO_DEEP,
    Inspection,
    Inspectors,
    combined,
    unparsable,
)

Breaches = tuple[Breach, ...] | Unknown

_DECODERS: dict[str, Decode] = {"path": unquote, "query": from_form, "header": str.strip, "cookie": unquote}
_PLAIN = re.compile(r"(?P<digits>[1-9][0-9]{0,199})|[\w.:~-]{1,200}")
_NUMBER = frozenset({"number"})
_VALUES_REMEMBERED, _LONGEST_REMEMBERED = 128, 64


class ParameterReader:
    """Parses and validates one declared parameter. Each `in_` method returns its breaches in some text."""

    def __init__(self, parameter: Parameter, inspectors: Inspectors) -> None:
        self.parameter = parameter
        self._encoding = parameter.encoding
        self._outline = inspectors.outlines.of(parameter.schema)
        self._validator = inspectors.validators.of(parameter.schema) if parameter.schema else None
        self._inspect_as_document = (
            parameter_inspector(parameter.media, inspectors) if parameter.media else None
        )
        decode = str if self._encoding.style == "cookie" else _DECODERS.get(parameter.location, unquote)
        if (
            parameter.location == "querystring"
            and parameter.media
            and media_type_of(parameter.media.name) == FORM
        ):
            decode = str
        # With `allowReserved`, a plus sign may be literal. In a cookie, a percent sign may be too.
        self._decoders = [decode]
        if self._encoding.allow_reserved:
            self._decoders.append(unquote)
        if parameter.location == "cookie":
            self._decoders.append(str)
        # A schema that cannot be read may be an object's, whose properties travel under their own names.
        unknowns = (defect.unknown for schema in self._outline.members for defect in schema.all_defects())
        may_spread = parameter.location == "query" and self._encoding.explode and not self._outline.types
        self._unread = next(unknowns, None) if may_spread else None
        self._has_many_keys = self._encoding.style == "deepObject" or is_spread(self._encoding, self._outline)
        self.admits_any_key = parameter.location == "querystring" or (
            is_spread(self._encoding, self._outline) and not self._outline.is_closed
        )
        is_single = not (parameter.media or self._outline.types & {"array", "object"})
        is_plain = is_single and self._encoding.style in ("simple", "form")
        self._plain = inspectors.of(parameter.schema) if parameter.schema and is_plain else None
        self._is_number = self._outline.types == _NUMBER
        self._in_one_pair_cached = lru_cache(_VALUES_REMEMBERED)(self._in_one_pair)

    def keys(self, names: Collection[str], taken: Collection[str]) -> list[str]:
        """Return this parameter's keys among those of a query or cookies. `taken` holds the others' names."""
        name = self.parameter.name
        if self._has_many_keys:
            return keys_of(name, names, self._encoding, self._outline, taken)
        if name in names:
            return [name]
        return [] if self._unread is None else [key for key in names if key not in taken]

    def in_pairs(self, pairs: Pairs, taken: Collection[str]) -> Breaches | None:
        """Validate the parameter in a query or in cookies, or return `None` if it is absent."""
        if not self._has_many_keys:
            if (values := pairs.get(self.parameter.name)) is None:
                return self._unread if self._unread is not None and self.keys(pairs, taken) else None
            if len(values) == 1 and len(values[0]) <= _LONGEST_REMEMBERED:
                return self._in_one_pair_cached(values[0])
        own = {key: pairs[key] for key in self.keys(pairs, taken)}
        return self._in_pairs(own) if own else None

    def in_text(self, text: str) -> Breaches:
        """Validate a path value, a header, or a whole query string."""
        if self._plainly_conforms(text):
            return ()
        decode = self._decoders[0]
        if self._inspect_as_document:
            return self._inspect_as_document(decode(text)).breaches
        return self._breaches_of_best(
            from_text(self.parameter.name, text, self._encoding, self._outline, decode), [text]
        )

    def in_lines(self, lines: list[str]) -> Breaches:
        """Validate a header such as Set-Cookie, whose repeated lines cannot be joined by commas."""
        if "array" in self._outline.types:
            return self._breaches_of_best([coerce(lines, self._outline)], lines)
        if "object" in self._outline.types:
            members = {name: value for name, _, value in (line.partition("=") for line in lines)}
            return self._breaches_of_best([coerce(members, self._outline)], lines)
        return combined(Inspection(self.in_text(line)) for line in lines).breaches

    def _in_one_pair(self, text: str) -> Breaches:
        return () if self._plainly_conforms(text) else self._in_pairs({self.parameter.name: [text]})

    def _plainly_conforms(self, text: str) -> bool:
        """Quickly accept a single word or number, as most values are. False leaves the question open."""
        if not (self._plain and (plain := _PLAIN.fullmatch(text))):
            return False
        is_as_written = self._is_number and plain["digits"]
        return self._plain.is_clean(
            text.encode() if is_as_written else encode(coerce_scalar(text, self._outline))
        )

    def _in_pairs(self, pairs: Pairs) -> Breaches:
        texts = [text for values in pairs.values() for text in values]
        if self._encoding.allow_empty and not any(texts):
            return ()
        found, site = self._judge_pairs(pairs, texts), self._encoding.empty_forbidden_at
        return (empty_value(site),) if site and found == () and not all(texts) else found

    def _judge_pairs(self, pairs: Pairs, texts: list[str]) -> Breaches:
        name = self.parameter.name
        if self._inspect_as_document:
            return combined(self._inspect_as_document(self._decoders[0](text)) for text in texts).breaches
        encoding, outline = self._encoding, self._outline
        return self._breaches_of_best(
            (
                value
                for decode in self._decoders
                for value in from_pairs(name, pairs, encoding, outline, decode)
            ),
            texts,
        )

    def _breaches_of_best(self, candidates: Iterable[Any], texts: list[str]) -> Breaches:
        """Return no breach if any of the possible values conforms, or else those of the likeliest."""
        if self._validator is None:
            return ()
        refused, is_proven = [], True
        try:
            for candidate in candidates:
                if self._encoding.style == "deepObject" and nested_deeper(candidate, MAX_DEPTH):
                    return TOO_DEEP
                if self._validator.accepts(text := encode(candidate)):
                    return ()
                typings = list(map(encode, other_typings(candidate, self._outline)))
                if any(map(self._validator.accepts, typings)):
                    return ()
                refused.append(typings[0] if typings else text)
                is_proven = is_proven and (not typings or fails_in_every_typing(candidate, self._outline))
            if self._encoding.defect is not None and self._outline.types & {"array", "object"}:
                return self._encoding.defect
            if any(is_redacted(unquote(text)) for text in texts):
                return WAS_REDACTED
            found = [self._validator.breaches(text) for text in refused]
        except ValueError:
            return Unsupported(
                "the value holds a number or a character that cannot be checked", cause="unjudgeable-text"
            )
        found.append(unparsable(f"a value in the {self._encoding.style} style", self.parameter.site).breaches)
        likeliest = found[0] if is_proven else TOO_MANY_TYPINGS
        return next((result for result in found if isinstance(result, Unknown)), likeliest)
