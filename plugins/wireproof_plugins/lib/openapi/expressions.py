"""Evaluates runtime expressions, such as `{$request.body#/url}`, which give the URL of a callback."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.http.body import JsonBody, json_text, parse_json
from wireproof_plugins.lib.http.exchange import Exchange, Message, media_type_of
from wireproof_plugins.lib.http.secrets import WAS_REDACTED, is_redacted
from wireproof_plugins.lib.http.syntax import FORM, from_form, query_pairs
from wireproof_plugins.lib.schema.nodes import defect

Value = str | Unknown | None

_EMBEDDED = re.compile(r"\{(\$[^{}]*)\}")
_SOURCE = re.compile(r"\$(request|response)\.(?:(header|query|path)\.(.+)|body(?:#(.*))?)")
_WHOLE = ("$url", "$method", "$statusCode")
_UNREAD = Unsupported("the body that holds it is neither JSON nor a form", cause="expression-unread")


def expand_expression(key: str, exchange: Exchange, path_values: Mapping[str, str]) -> Value:
    """Return the URL for a Callback Object's key, or `None` if the exchange lacks a part of it."""
    parts: list[Any] = ["", key] if key.startswith("$") else _EMBEDDED.split(key)
    parts[1::2] = values = [_evaluate(expression, exchange, path_values) for expression in parts[1::2]]
    if None in values:
        return None
    if any(isinstance(value, str) and is_redacted(value) for value in values):
        return WAS_REDACTED
    unknowns = [value for value in values if isinstance(value, Unknown)]
    return unknowns[0] if unknowns else "".join(parts)


def malformed_expression(text: str) -> str | None:
    """Return the first part of a callback's key that is written as a runtime expression, and is none."""
    written = [text] if text.startswith("$") else _EMBEDDED.findall(text)
    return next((part for part in written if part not in _WHOLE and not _SOURCE.fullmatch(part)), None)


def _evaluate(expression: str, exchange: Exchange, path_values: Mapping[str, str]) -> Value:
    status = exchange.status if isinstance(exchange.status, Unknown) else str(exchange.status)
    url = f"{exchange.origin}{exchange.path}{exchange.query and '?'}{exchange.query}"
    whole: dict[str, Value] = dict(zip(_WHOLE, (url, exchange.method, status), strict=True))
    if not (source := _SOURCE.fullmatch(expression)):
        return whole.get(
            expression, defect(f"'{expression}' is not a runtime expression", f"expression {expression}")
        )
    side, location, name, pointer = source.groups("")
    message = exchange.request if side == "request" else exchange.response
    if location == "header":
        return (
            exchange.request.header(name.lower(), is_parameter=True)
            if side == "request"
            else message.header(name.lower())
        )
    if location == "query":
        values = query_pairs(exchange.query).get(name)
        return from_form(values[0]) if values else exchange.why_unsure("query-key", name)
    if location == "path":
        return unquote(path_values[name]) if name in path_values else None
    return _in_body(message, pointer)


def _in_body(message: Message, pointer: str) -> Value:
    if message.has_body is False:
        return message.doubt
    if isinstance(value := _document(message), Unknown):
        return value
    for step in steps_of(pointer):
        members = {str(at): item for at, item in enumerate(value)} if isinstance(value, list) else value
        value = members.get(step) if isinstance(members, dict) else None
    return str(value) if type(value) in (str, int) else message.why_unsure("body")


def _document(message: Message) -> Any:
    if message.fields is not None:
        # HAR does not say whether `params` are decoded, but a decoded URL has bare slashes.
        return {name: text if "/" in (text or "/") else unquote(text or "") for name, text in message.fields}
    if isinstance(text := json_text(message), Unknown):
        return text
    if media_type_of(str(message.content_type)) == FORM:
        return {name: from_form(values[0]) for name, values in query_pairs(text.decode()).items()}
    return parsed.value if isinstance(parsed := parse_json(text, max_depth=None), JsonBody) else _UNREAD
