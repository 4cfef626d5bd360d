"""Reduces an exchange to the shape that a suite keeps: its names and JSON types, with no values.

The shape of a scalar is the name of its type. An array lists the distinct shapes of its items, and an object
has a shape for each key. A key that may be a traffic value is replaced by a mask, which lists the distinct
shapes of the values that it hides.

A shape is built as its *spelling*, which is JSON with sorted keys, so that caches can use it as a key.
"""

from collections.abc import Collection, Container, Hashable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.builtin.regression.suite import MessageShape, Presence
from wireproof_plugins.lib.base.json_values import json_type, narrowest_type
from wireproof_plugins.lib.base.memo import Memo
from wireproof_plugins.lib.base.migrations import was_printed
from wireproof_plugins.lib.base.names import looks_like_a_map, printable_media_type
from wireproof_plugins.lib.base.vocabulary import API_WORDS
from wireproof_plugins.lib.http.body import JsonBody, decompressed_message, json_value, whole_text
from wireproof_plugins.lib.http.exchange import Exchange, Message, media_type_of
from wireproof_plugins.lib.http.secrets import is_redacted
from wireproof_plugins.lib.http.streaming import splitter_of
from wireproof_plugins.lib.http.syntax import FORM, FORMS, is_json_type, query_pairs
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.openapi.styles import Pairs, bare_keys, cookie_pairs
from wireproof_plugins.lib.schema.outline import Outline, Outlines
from wireproof_plugins.lib.traffic.recorders import CREDENTIALS, QUERY, QUERY_KEYS

WORD, ID = "{word}", "{id}"
"""The masks for a name that can be pronounced, and for one that cannot."""
MASKS = (ID, WORD)


def mask(name: str) -> str:
    # Stored suites are read by the same test that wrote them, so its answers are part of their format.
    # A number never passes that test, and would only crowd the words out of its cache.
    return WORD if not name.isdecimal() and was_printed(name) else ID


def kept_name(name: str, declared: Container[str]) -> str:
    """Return the name if it is declared or made of known words, or else its mask."""
    return name if API_WORDS.knows(name) or (name in declared and name not in MASKS) else mask(name)


def may_be_masked(name: str, kept: Container[str]) -> bool:
    """True if a name that is missing from `kept` may be behind one of its masks."""
    return name not in kept and mask(name) in kept


TEXT = "text"
"""The shape of a value in a form, URL or header, whose type depends on the schema that reads it."""
UNKNOWN = "unknown"
"""The shape of a part that is too deep, too large or too varied to keep."""

_DEEPEST, _MOST_VARIANTS, _LARGEST = 32, 64, 32 << 10
_REMEMBERED, _MOST_NAMES_REMEMBERED = 1_024, 200
_spell = msgspec.json.Encoder(order="sorted").encode
_shape_spelled = lru_cache(_REMEMBERED)(msgspec.json.decode)
_PLAIN_SPELLINGS = {type(value): _spell(narrowest_type(value)) for value in ("", 0, False, None)}
"""The spellings that a value's class alone gives."""


def type_of_shape(shape: Any) -> str:
    """Return the JSON type, or else `TEXT` or `UNKNOWN`."""
    return ("number" if shape == "integer" else shape) if isinstance(shape, str) else json_type(shape)


class _Speller:
    """Gives the shape of a value as JSON text, its *spelling*. Objects are cached, since most repeat."""

    def __init__(self) -> None:
        self._remembered_object = lru_cache(_REMEMBERED)(_spell_object)

    def spell(self, value: Any, outline: Outline, depth: int = 0) -> bytes:
        if (kind := type(value)) is not dict and kind is not list:
            return _spell(narrowest_type(value))
        if depth == _DEEPEST:
            return _spell(UNKNOWN)
        members = []
        if kind is list:
            for item in value:
                members.append(_PLAIN_SPELLINGS.get(type(item)) or self.spell(item, outline.items, depth + 1))
            return _unless_too_large(_distinct(set(members)))
        for name, item in value.items():
            members.append(
                _PLAIN_SPELLINGS.get(type(item)) or self.spell(item, outline.child(name), depth + 1)
            )
        spell_object = self._remembered_object if len(members) <= _MOST_NAMES_REMEMBERED else _spell_object
        return spell_object(tuple(value), tuple(members), outline)


def _spell_object(
    names: Iterable[str], members: Iterable[bytes], outline: Outline, bare: Container[str] = ()
) -> bytes:
    """`bare` are the names that may really be values."""
    spellings = dict(zip(names, members, strict=True))
    unlisted = {
        name: type_of_shape(_shape_spelled(spelling))
        for name, spelling in spellings.items()
        if name not in outline.listed
    }
    # The keys of a map are data, such as user names.
    is_map = any(schema.written for schema in outline.others.roots) or looks_like_a_map(unlisted)
    by_key: dict[str, set[bytes]] = {}
    for name, spelling in spellings.items():
        is_data = (is_map or name in bare) and name in unlisted
        by_key.setdefault(mask(name) if is_data else kept_name(name, outline.listed), set()).add(spelling)
    kept = {key: msgspec.Raw(_distinct(own) if key in MASKS else own.pop()) for key, own in by_key.items()}
    return _unless_too_large(_spell(kept))


def _distinct(spellings: set[bytes]) -> bytes:
    kept = sorted(spellings)
    if len(kept) > _MOST_VARIANTS:
        kept[_MOST_VARIANTS:] = [_spell(UNKNOWN)]
    return b"[%b]" % b",".join(kept)


def _unless_too_large(spelling: bytes) -> bytes:
    return spelling if len(spelling) <= _LARGEST else _spell(UNKNOWN)


_AUTH_SCHEMES = frozenset(("basic", "bearer", "digest", "dpop", "negotiate", "ntlm"))


def _media_of(body: Body | None) -> tuple[Media, ...]:
    return () if body is None or isinstance(body.content, Unknown) else body.content


def _declared_media(operation: Operation | None, status: int | Unknown | None) -> tuple[Media, ...]:
    """Return the declared media types of a response or, with no `status`, of the request."""
    if operation is None:
        return ()
    if status is None:
        return _media_of(operation.promises.body)
    key = operation.promises.status_key(status) if isinstance(status, int) else None
    return _media_of(operation.promises.responses[key].body if key else None)


class ShapeRecorder:
    """Reduces the exchanges of one contract to shapes."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines, self._speller = outlines, _Speller()
        self._declared = cache(_declared_names)
        self._outline = lru_cache(_REMEMBERED)(self._outline_of_body)
        self._heads = Memo[Hashable, tuple[MessageShape, MessageShape]](_REMEMBERED)

    def shapes_of(self, exchange: Exchange, operation: Operation | None) -> tuple[MessageShape, MessageShape]:
        """Return the shapes of the request and the response."""
        names, request, response = self._declared(operation), exchange.request, exchange.response
        query = query_pairs(exchange.query)
        key = (
            operation,
            _header_names(request),
            _header_names(response),
            exchange.query_withheld,
            not exchange.query,
            *query,
        )
        sent, answer = self._heads.get(key) or self._heads.keep(key, _head_shapes(exchange, operation, names))
        if query:
            sent = replace(sent, query=_kept_names(query, names, bare=bare_keys(exchange.query)))
        if "cookie" in request.headers and isinstance(cookie := request.header("cookie"), str):
            if is_redacted(cookie):
                sent = replace(sent, headers=sent.headers | {"cookie": "unknown"})
            else:
                pairs = cookie_pairs(cookie)
                bare = {name for name in pairs if _is_bare(pairs[name])}
                sent = replace(sent, cookies=_kept_names(pairs, names, bare=bare))
        scheme, _, credential = request.headers.get("authorization", "").strip().lower().partition(" ")
        if credential and (scheme in _AUTH_SCHEMES or scheme in names):
            sent = replace(sent, auth_scheme=scheme)
        return self._with_body(sent, request, operation, None), self._with_body(
            answer, response, operation, exchange.status
        )

    def _with_body(
        self, head: MessageShape, message: Message, operation: Operation | None, status: int | Unknown | None
    ) -> MessageShape:
        body: Presence = (
            "unknown" if isinstance(message.has_body, Unknown) else "sent" if message.has_body else "empty"
        )
        if message.doubt is not None and body == "empty":
            body = "unknown"
        if not isinstance(content_type := message.content_type, str):
            return replace(head, body=body, media_type=None if content_type is None else UNKNOWN)
        if (outline := self._outline(operation, status, content_type)) is None:
            return replace(head, body=body, media_type=UNKNOWN)
        media_type = media_type_of(content_type)
        is_as_sent = body == "sent" and (message := decompressed_message(message)).why_unsure("body") is None
        spelling = _spell_body(message, media_type, outline, self._speller) if is_as_sent else None
        return replace(head, body=body, media_type=media_type, shape=spelling and _shape_spelled(spelling))

    def _outline_of_body(
        self, operation: Operation | None, status: int | Unknown | None, content_type: str
    ) -> Outline | None:
        """Return the outline for a body, or `None` if a suite may not keep its media type."""
        declared, media_type = _declared_media(operation, status), media_type_of(content_type)
        is_declared = any(media_type_of(media.name) == media_type for media in declared)
        if not (is_declared or str(printable_media_type(media_type)) == media_type):
            return None
        media = select_media(declared, content_type)
        return self._outlines.of(media.schema if isinstance(media, Media) else None)


def _header_names(message: Message) -> Hashable:
    """Return all that `_head_shapes` reads of a message."""
    return (
        message.header_context,
        *message.headers,
        *[not value.strip(" \t") for value in message.headers.values()],
    )


def _head_shapes(
    exchange: Exchange, operation: Operation | None, declared: Collection[str]
) -> tuple[MessageShape, MessageShape]:
    """Return the headers, the parts that the recorder may drop, and the names that are proven absent.

    The answer is cached, so it must rest only on the names that were sent.
    """
    sent = MessageShape(headers=_kept_headers(exchange.request, declared))
    answer = MessageShape(headers=_kept_headers(exchange.response, declared))
    if not exchange.request.recorded_parts and exchange.query_withheld is None:
        return sent, answer
    unknowns = {
        QUERY: exchange.why_unsure("query"),
        QUERY_KEYS: exchange.why_unsure("query-key", ""),
        CREDENTIALS: exchange.request.header("", is_credential=True, is_parameter=True),
    }
    sent = replace(sent, unkept=tuple(part for part, unknown in unknowns.items() if unknown is not None))
    if operation is None:
        return sent, answer
    promises, keys = operation.promises, {scheme.key for scheme in operation.version.schemes.values()}
    names = {"authorization", "cookie", *keys, *(parameter.name for parameter in promises.parameters)}
    query, absent = query_pairs(exchange.query), set[str]()
    for name in names if sent.unkept or "*" in sent.headers else ():
        if name not in query and exchange.why_unsure("query-key", name, is_credential=name in keys) is None:
            absent.add(f"query:{name}")
        if exchange.request.header(name.lower(), is_credential=name in keys, is_parameter=True) is None:
            absent.add(f"header:{name.lower()}")
    headers = {header.name.lower() for response in promises.responses.values() for header in response.headers}
    missing = [name for name in headers if "*" in answer.headers and exchange.response.header(name) is None]
    return (
        replace(sent, absent=tuple(sorted(absent))),
        replace(answer, absent=tuple(sorted(f"header:{name}" for name in missing))),
    )


def _declared_names(operation: Operation | None) -> frozenset[str]:
    if operation is None:
        return frozenset()
    promises = operation.promises
    headers = (header for response in promises.responses.values() for header in response.headers)
    names = {parameter.name for parameter in (*promises.parameters, *headers)}
    names |= {scheme.key for scheme in operation.version.schemes.values()}
    return frozenset(names | {name.lower() for name in names})


def _kept_headers(message: Message, declared: Collection[str]) -> dict[str, Presence]:
    recorded = {name: [value.strip(" \t")] for name, value in message.headers.items() if name[:1] != ":"}
    unproven = (name for name in message.withheld if name == "*" or message.header(name) is not None)
    unrecorded: dict[str, Presence] = dict.fromkeys(unproven, "unknown")
    return unrecorded | _kept_names(recorded, declared)


def _kept_names(
    pairs: Pairs, declared: Collection[str], *, bare: Collection[str] = ()
) -> dict[str, Presence]:
    kept: dict[str, Presence] = {}
    for name, values in pairs.items():
        is_value = name in bare and name not in declared
        key = mask(name) if is_value else kept_name(name, declared)
        kept[key] = "sent" if any(values) else kept.get(key, "empty")
    return kept


def _spell_body(message: Message, media_type: str, outline: Outline, speller: _Speller) -> bytes | None:
    """Return the spelling of a body that is whole JSON or a form, or else `None`."""
    if message.fields is not None and media_type in FORMS:
        return _form([(name, [value]) for name, value in message.fields], outline)
    if media_type == FORM and isinstance(text := whole_text(message), str):
        # A field with no value may be a body in some other format, and so a value itself.
        is_form = all("=" in pair for pair in text.split("&") if pair)
        return _form(query_pairs(text).items(), outline) if is_form else None
    if is_json_type(media_type) and not splitter_of(media_type):
        parsed = json_value(message, exact=True, max_depth=None)
        with suppress(UnicodeEncodeError):  # A suite cannot store a key that holds half a surrogate pair.
            return speller.spell(parsed.value, outline) if isinstance(parsed, JsonBody) else None
    return None


def _form(fields: Iterable[tuple[str, Iterable[object]]], outline: Outline) -> bytes:
    values = dict(fields)
    bare = {name for name in values if _is_bare(values[name])}
    return _spell_object(values, [_spell(TEXT)] * len(values), outline, bare)


def _is_bare(values: Iterable[object]) -> bool:
    """True if a cookie or form field has no value, or only base64 padding, and so may itself be a value."""
    return all(isinstance(value, str) and not value.strip("=") for value in values)
