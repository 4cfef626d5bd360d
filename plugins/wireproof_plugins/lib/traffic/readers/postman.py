"""Reads Postman collections, versions 2.0 and 2.1. Each saved response is one exchange."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

from wireproof_plugins.lib.base.json_values import as_object
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import NO_BODY_RECORDED, Exchange, Malformed, Message
from wireproof_plugins.lib.http.secrets import HIDDEN, REPLACED, has_placeholder
from wireproof_plugins.lib.traffic.readers.document import DocumentReader, exchange_of, message_of, text_of
from wireproof_plugins.lib.traffic.readers.reader import Bytes

Json = Mapping[str, Any]

_START = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*+\{\s*+"(?:collection|info|item|_|variables?|auth|event|protocolProfileBehavior)"'
)
_SCHEMA = re.compile(
    rb'"schema"\s*+:\s*+"https?:[\\/]++schema\.(?:get)?postman\.com[\\/]++(?:json[\\/]++)?collection[\w\\/]*?v2\.'
)
_VARIABLE = re.compile(r"\{\{([^{}]+)\}\}")
_URL = re.compile(r"(?:([^/?#:]+)://)?([^/?#]*)([^?#]*)(\?[^#]*)?")
_MOST_NESTED_VARIABLES, _LONGEST_URL = 5, 64 << 10
# Postman adds the Content-Type that the body's mode and language imply.
_MEDIA_TYPES = {
    "json": "application/json",
    "graphql": "application/json",
    "xml": "application/xml",
    "urlencoded": "application/x-www-form-urlencoded",
    "formdata": "multipart/form-data",
}
_SENT_WITHOUT_BODY = ("GET", "HEAD", "COPY", "PURGE", "UNLOCK")  # unless `disableBodyPruning` is set
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_NOT_AS_SENT = Unrecorded("the collection does not hold the body as it was sent", cause="not-as-sent")


class PostmanReader(DocumentReader):
    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        return cls() if _START.match(head) and _SCHEMA.search(head) else None

    def records(self, document: Any) -> Iterator[Exchange | Malformed]:
        # Postman's API wraps a collection in an object.
        collection = as_object(document).get("collection", document)
        return _saved_exchanges(as_object(collection), {}, {})


def _saved_exchanges(
    item: Json, variables: Mapping[str, str], behaviour: Json
) -> Iterator[Exchange | Malformed]:
    """Yield the exchanges of an item and all below it, which inherit its variables and settings."""
    behaviour = {**behaviour, **as_object(item.get("protocolProfileBehavior"))}
    variables = {**variables, **dict(_pairs(item.get("variable")))}
    for child in _list(item.get("item")):
        yield from _saved_exchanges(as_object(child), variables, behaviour)
    for response in map(as_object, _list(item.get("response"))):
        request = response.get("originalRequest") or item.get("request")
        request = {"url": request} if isinstance(request, str) else as_object(request)
        if not (url := _url(request.get("url"), variables)):
            yield Malformed("a saved response with no request URL")
            continue
        body = response.get("body")
        answer = message_of(_headers(response), body if body and isinstance(body, str) else NO_BODY_RECORDED)
        # Postman saves a response in the layout in which it shows it, so its length shows no cut.
        answer.cut, answer.whole = False, True
        method = text_of(request.get("method") or "GET")
        if method.upper() in _SENT_WITHOUT_BODY and not behaviour.get("disableBodyPruning"):
            request = {**request, "body": None}
        exchange = exchange_of(method, url, _request(request), response.get("code"), answer, "postman")
        exchange.may_lack_base = exchange.origin == ""
        yield exchange


def _url(url: Any, variables: Mapping[str, str]) -> str:
    """Return the URL with variables filled in, except in the query, where an environment may set them."""
    parts = as_object(url)
    text = (
        _url_from_parts(parts)
        if parts.keys() & {"host", "path"}
        else text_of(parts.get("raw") if parts else url)
    )
    if not (text := text.strip()):
        return ""
    place, mark, query = text.partition("#")[0].partition("?")
    for _ in range(_MOST_NESTED_VARIABLES):
        place = _VARIABLE.sub(lambda name: variables.get(name[1]) or name[0], place)[:_LONGEST_URL]
    scheme, host, path, _ = _URL.match(place).groups("")  # type: ignore[union-attr]
    values = dict(_pairs(parts.get("variable")))
    path = re.sub(r"(?<=/):([^/.]+)", lambda name: values.get(name[1]) or HIDDEN, path) or "/"
    origin = "" if "{{" in host or not host else f"{scheme + ':' if scheme.isalpha() else ''}//{host}"
    return f"{origin}{path}{mark}{query}"


def _url_from_parts(parts: Json) -> str:
    def joined(name: str, separator: str) -> str:
        value = parts.get(name)
        return separator.join(map(text_of, value)) if isinstance(value, list) else text_of(value)

    scheme = f"{parts['protocol']}://" if parts.get("protocol") else ""
    port = f":{parts['port']}" if parts.get("port") else ""
    path = "/" + joined("path", "/").removeprefix("/") if parts.get("path") else ""
    query = "&".join(f"{name}={value}" for name, value in _pairs(parts.get("query")))
    return f"{scheme}{joined('host', '.')}{port}{path}?{query}"


def _request(request: Json) -> Message:
    body = as_object(request.get("body"))
    mode = "" if body.get("disabled") else text_of(body.get("mode"))
    language = text_of(as_object(as_object(body.get("options")).get("raw")).get("language"))
    lines = [line for line in _headers(request) if line[0].lower() != "content-length"]
    if mode == "raw":
        message = message_of(lines, text_of(body.get("raw")))
        # Postman takes comments out of JSON before it sends it.
        message.whole = not re.search(r"/[/*]", _JSON_STRING.sub("", str(message.body)))
    elif mode in ("urlencoded", "formdata") and (fields := _fields(body.get(mode))):
        message = message_of(lines, NO_BODY_RECORDED)
        message.has_body, message.fields = True, fields
        if has_placeholder(json.dumps(fields)):
            message.doubt = REPLACED
    else:
        message = message_of(lines, _NOT_AS_SENT if mode in ("file", "graphql") else "")
    if message.content_type is None and message.has_body is not False:
        message.content_type = _MEDIA_TYPES.get(language if mode == "raw" else mode)
    return message


def _fields(fields: Any) -> list[tuple[str, str | None]]:
    return [
        (text_of(item.get("key")), None if item.get("type") == "file" else text_of(item.get("value")))
        for item in _enabled(fields)
    ]


def _headers(message: Json) -> list[tuple[str, str]]:
    if isinstance(text := message.get("header"), str):
        return [
            (name, value)
            for name, colon, value in (line.partition(":") for line in text.splitlines())
            if colon
        ]
    return _pairs(text)


def _pairs(items: Any) -> list[tuple[str, str]]:
    """Return the enabled items of a list of headers, parameters or variables, as names and values."""
    pairs = ((item.get("key", item.get("id")), item.get("value")) for item in _enabled(items))
    return [
        (text_of(name), json.dumps(value) if isinstance(value, bool) else text_of(value))
        for name, value in pairs
        if name
    ]


def _enabled(items: Any) -> Iterator[Json]:
    return (item for item in _list(items) if isinstance(item, dict) and not item.get("disabled"))


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
