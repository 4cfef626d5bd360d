"""Reduces an exchange to its structure, and builds from that an exchange to stand in for it."""

from collections.abc import Collection, Iterable
from functools import cache
from urllib.parse import urlencode

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.builtin.regression.names import is_bare, kept_name, mask, standing_in
from wireproof_plugins.builtin.regression.shapes import UNKNOWN, shape_of_body
from wireproof_plugins.builtin.regression.suite import Call, Presence, Sketch
from wireproof_plugins.lib.base.names import printable_media_type
from wireproof_plugins.lib.http.exchange import NO_RESPONSE, UNANSWERED, Exchange, Message, media_type_of
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.media import covers, parameters_of, select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.openapi.parameters import REDACTED
from wireproof_plugins.lib.openapi.styles import Pairs, cookie_pairs, query_pairs
from wireproof_plugins.lib.schema.outline import Outlines

WITHHELD = Unknown("it needs a value, and a suite keeps none")
_UNRECORDED = Unknown("the capture did not record it")
_AUTH_SCHEMES = frozenset(("basic", "bearer", "digest", "dpop", "negotiate", "ntlm"))


def _media_of(body: Body | None) -> tuple[Media, ...]:
    return () if body is None or isinstance(body.content, Unknown) else body.content


def declared_media(operation: Operation | None, status: int | Unknown) -> list[tuple[Media, ...]]:
    """Those of the request, and those of the response."""
    if operation is None:
        return [(), ()]
    key = operation.promises.status_key(status) if isinstance(status, int) else None
    response = operation.promises.responses[key] if key else None
    return [_media_of(operation.promises.body), _media_of(response.body if response else None)]


class Sketcher:
    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self._declared = cache(_declared_names)

    def sketch(self, exchange: Exchange, operation: Operation | None) -> tuple[Sketch, Sketch]:
        names, request = self._declared(operation), exchange.request
        inbound, outbound = declared_media(operation, exchange.status)
        headers, cookies = _headers(request, names), {}
        if isinstance(cookie := request.header("cookie"), str):
            if REDACTED.fullmatch(cookie):
                headers["cookie"] = "unknown"
            else:
                cookies = _names(cookie_pairs(cookie), names, bare_is_value=True)
        scheme, _, credential = request.headers.get("authorization", "").strip().lower().partition(" ")
        sent = replace(
            self._content(request, inbound),
            query=_names(query_pairs(exchange.query), names),
            headers=headers,
            cookies=cookies,
            auth_scheme=scheme if credential and (scheme in _AUTH_SCHEMES or scheme in names) else None,
        )
        answer = self._content(exchange.response, outbound)
        return sent, replace(answer, headers=_headers(exchange.response, names))

    def _content(self, message: Message, declared: tuple[Media, ...]) -> Sketch:
        body: Presence = (
            "unknown" if isinstance(message.has_body, Unknown) else "sent" if message.has_body else "empty"
        )
        if not isinstance(content_type := message.content_type, str):
            return Sketch(body=body, media_type=None if content_type is None else UNKNOWN)
        media_type = media_type_of(content_type)
        is_declared = any(media_type_of(media.name) == media_type for media in declared)
        if not (is_declared or printable_media_type(media_type) == media_type):
            return Sketch(body=body, media_type=UNKNOWN)
        media = select_media(declared, content_type)
        outline = self._outlines.of(media.schema if isinstance(media, Media) else None)
        shape = shape_of_body(message, media_type, outline) if body == "sent" else None
        return Sketch(body=body, media_type=media_type, shape=shape)


def _declared_names(operation: Operation | None) -> frozenset[str]:
    if operation is None:
        return frozenset()
    promises = operation.promises
    headers = (header for response in promises.responses.values() for header in response.headers)
    names = {each.name for each in (*promises.parameters, *headers)}
    names |= {scheme.key for scheme in operation.version.schemes.values()}
    return frozenset(names | {name.lower() for name in names})


def _headers(message: Message, declared: Collection[str]) -> dict[str, Presence]:
    recorded = {name: [value.strip(" \t")] for name, value in message.headers.items() if name[:1] != ":"}
    unrecorded: dict[str, Presence] = dict.fromkeys(message.withheld, "unknown")
    return unrecorded | _names(recorded, declared)


def _names(pairs: Pairs, declared: Collection[str], *, bare_is_value: bool = False) -> dict[str, Presence]:
    kept: dict[str, Presence] = {}
    for name, values in pairs.items():
        is_value = bare_is_value and is_bare(values) and name not in declared
        key = mask(name) if is_value else kept_name(name, declared)
        kept[key] = "sent" if any(values) else kept.get(key, "empty")
    return kept


def stand_in(call: Call, request: Sketch, response: Sketch, operation: Operation | None) -> Exchange:
    """An exchange with the recorded structure. Nothing may be concluded from its values."""
    status = NO_RESPONSE if call.status is None else call.status
    inbound, outbound = declared_media(operation, status)
    answer = UNANSWERED if call.status is None else _message(response, outbound)
    query = urlencode(_filled(request.query))
    return Exchange(
        call.method, call.origin, standing_in(call.path), query, _message(request, inbound), status, answer
    )


def _message(sketch: Sketch, declared: Iterable[Media]) -> Message:
    headers = _filled(sketch.headers)
    if "cookie" in headers:
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in _filled(sketch.cookies).items())
    if sketch.auth_scheme:
        headers["authorization"] = f"{sketch.auth_scheme} x"
    unrecorded = {name: _UNRECORDED for name, presence in sketch.headers.items() if presence == "unknown"}
    has_body = _UNRECORDED if sketch.body == "unknown" else sketch.body == "sent"
    return Message(headers, unrecorded, _content_type(sketch, declared), has_body, WITHHELD)


def _filled(names: dict[str, Presence]) -> dict[str, str]:
    return {name: "x" * (presence == "sent") for name, presence in names.items() if presence != "unknown"}


def _content_type(sketch: Sketch, declared: Iterable[Media]) -> str | Unknown | None:
    """Its parameters are values, so it is unknown where they would choose between the declared types."""
    if sketch.media_type is None:
        return None
    covering = [media for media in declared if covers(media.name, sketch.media_type)]
    asked = {name for media in covering for name in parameters_of(media.name)}
    parameters_matter = asked - {"charset"} or (asked and len({media.schema for media in covering}) > 1)
    return WITHHELD if parameters_matter or sketch.media_type == UNKNOWN else sketch.media_type
