"""Converts a YAML body to the JSON value that its schema describes (RFC 9512), and inspects that."""

import re
from collections.abc import Iterable
from decimal import Decimal

import yaml

from wireproof import InputError, Site, Unknown, parse_document
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.http.body import TOO_LARGE
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.inspection import (
    MAX_DEPTH,
    TOO_DEEP,
    Inspection,
    Inspector,
    unknown_inspection,
    unparsable,
)

_NOT_JSON = Unsupported(
    "the body is YAML, but is not one JSON value within the limits", cause="yaml-not-json"
)
_TAGGED = Unsupported("the body has a YAML tag of its own, whose meaning is unknown", cause="tagged")
_TAB_IN_A_BLOCK = re.compile(rb"([|>][-+]?\r?\n +)\t")


def inspect_yaml(text: bytes, inspector: Inspector, site: Site) -> Inspection:
    try:
        as_json = encode(parse_document(text, "body", parse_float=_finite, max_bytes=MAX_BODY_BYTES))
    except (InputError, ValueError, ArithmeticError):
        unknown = _why_unread(text)
        return unparsable("YAML", site) if unknown is None else unknown_inspection(unknown)
    found = unknown_inspection(TOO_LARGE) if len(as_json) > MAX_BODY_BYTES else inspector.inspect(as_json)
    return found if found.conforms or not _has_own_tag(text) else unknown_inspection(_TAGGED)


def _finite(text: str) -> Decimal:
    if not (number := Decimal(text)).is_finite():
        raise ValueError("JSON has no such number")
    return number


def _has_own_tag(text: bytes) -> bool:
    """True if the text has a custom tag, such as `!Ref`, that only its application can turn into a value."""
    tags = (getattr(event, "tag", None) for event in _events(text)) if b"!" in text else ()
    return any(tag and tag != "!" and not tag.startswith("tag:yaml.org,2002:") for tag in tags)


def _events(text: bytes) -> Iterable[yaml.Event]:
    # libyaml refuses a tab that opens a block scalar, which YAML allows.
    events: Iterable[yaml.Event] = yaml.parse(_TAB_IN_A_BLOCK.sub(rb"\1x", text), yaml.CSafeLoader)
    return events


def _why_unread(text: bytes) -> Unknown | None:
    """Return why valid YAML has no JSON value, or `None` if the text is not YAML at all.

    A stream of documents, a key that is a list, and `.inf` are all valid YAML.
    """
    depth = 0
    try:
        for event in _events(text):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                return TOO_DEEP
    except yaml.MarkedYAMLError as error:
        # The parser reads ahead of its events, and may hit its own depth limit first.
        read = text[: error.problem_mark.index if error.problem_mark else 0]
        unclosed = sum(map(read.count, (b"[", b"{"))) - sum(map(read.count, (b"]", b"}")))
        return TOO_DEEP if unclosed > MAX_DEPTH else None
    except yaml.YAMLError:
        return None
    return _NOT_JSON
