"""Reads the body of a request or a response, whether JSON or a form, into a profile."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Unknown, in_full
from wireproof_plugins.lib.base.names import printable_media_type
from wireproof_plugins.lib.http.body import (
    UNREADABLE_JSON,
    JsonBody,
    json_text,
    multipart_parts,
    parse_json,
    whole_body,
    whole_text,
)
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.http.syntax import FORM, MULTIPART, from_form, is_json_type, query_pairs
from wireproof_plugins.lib.inference.names import is_naming
from wireproof_plugins.lib.inference.profiles import ANYTHING, NOTHING, Profile
from wireproof_plugins.lib.inference.values import (
    FILE,
    STRING,
    Words,
    profile_of,
    profile_of_fields,
    profile_of_text,
)
from wireproof_plugins.lib.openapi.media import UNLABELLED

ANY_TYPE = "*/*"
_LONGEST_REMEMBERED = 128 << 10


class ContentProfile(NamedTuple):
    """What one message shows of its body."""

    media_type: str
    """The media type. It is a range if it held an id or a token, and `*/*` if it was not recorded."""
    profile: Profile = NOTHING
    """The profile of the body. It is `FILE` for a body that is labelled as JSON but is not."""
    value: Any = None
    """The decoded JSON."""


def content_of(message: Message, words: Words | None = None, *, with_formats: bool = True) -> ContentProfile:
    """Return what a message shows of its body, and add to `words`.

    A body that was not recorded whole and unedited shows only its media type.
    """
    if isinstance(message.content_type, Unknown):  # Some logs keep bodies but no headers.
        guess = content_of(
            replace(message, content_type="application/json"), words, with_formats=with_formats
        )
        return guess if isinstance(guess.value, dict | list) else ContentProfile(ANY_TYPE)
    media_type, shown = _media_type(message.content_type)
    if message.has_body is not True or message.why_unsure("body") is not None:
        return ContentProfile(shown)
    if is_json_type(media_type):
        return ContentProfile(shown, *_json(json_text(message), words, with_formats))
    if is_form(media_type) and message.fields is not None:
        _note_names(message.fields, words)
        return ContentProfile(shown, _recorded_fields(message.fields))
    if media_type == FORM:
        text = whole_text(message)
        return ContentProfile(shown, NOTHING if isinstance(text, Unknown) else _form(text, words))
    if isinstance(body := whole_body(message), Unknown):
        return ContentProfile(shown)
    try:
        return ContentProfile(shown, _multipart(message, body, words) if media_type == MULTIPART else STRING)
    except (ValueError, LookupError):  # The body is not in the encoding that it names.
        return ContentProfile(shown)


def is_form(media_type: str) -> bool:
    return media_type in (FORM, MULTIPART)


def note_pairs(pairs: Mapping[str, list[str]], words: Words | None) -> None:
    _note_names(((name, value) for name, values in pairs.items() for value in values), words)


def profile_of_pairs(pairs: Mapping[str, list[str]]) -> Profile:
    """Return the profile of a query or a form that is still percent-encoded."""
    return profile_of_fields(
        {name: [profile_of_text(from_form(value)) for value in values] for name, values in pairs.items()}
    )


@lru_cache(1024)
def _media_type(content_type: str | None) -> tuple[str, str]:
    """Return the media type as it was sent, and as it may be written in a contract."""
    media_type = media_type_of(content_type or UNLABELLED)
    if "/" not in media_type:
        return media_type, ANY_TYPE
    parts = in_full(printable_media_type(media_type)).split("/", 1)
    return media_type, ANY_TYPE if "*" in parts[0] else f"{parts[0]}/{'*' if '*' in parts[1] else parts[1]}"


def _note_names(fields: Iterable[tuple[str, str | None]], words: Words | None) -> None:
    """Add to `words` the values that a query or a form calls an id or a name, as in `?login=ann`."""
    for name, value in fields if words else ():
        if name and value and is_naming(name):
            profile_of(from_form(value), words, name)


def _json(text: bytes | Unknown, words: Words | None, with_formats: bool) -> tuple[Profile, Any]:
    if isinstance(text, Unknown):
        return NOTHING, None
    read = _remembered_json if len(text) <= _LONGEST_REMEMBERED else _read_json
    profile, value, own = read(text, words is not None, with_formats)
    if words and own:
        words.values |= own.values
        words.keys |= own.keys
    return profile, value


def _read_json(text: bytes, with_words: bool, with_formats: bool) -> tuple[Profile, Any, Words | None]:
    if isinstance(parsed := parse_json(text, max_depth=None), JsonBody):
        words = Words() if with_words else None
        return profile_of(parsed.value, words, with_formats=with_formats), parsed.value, words
    return ANYTHING if parsed is UNREADABLE_JSON else FILE, None, None


_remembered_json = lru_cache(16)(_read_json)  # An API often gives the same answer again.


def _form(text: str, words: Words | None) -> Profile:
    # A field with no `=` may be a value.
    pairs = query_pairs("&".join(pair if "=" in pair else "*" for pair in text.split("&")))
    note_pairs(pairs, words)
    return profile_of_pairs(pairs)


def _recorded_fields(fields: list[tuple[str, str | None]]) -> Profile:
    """Return the profile of a HAR's form fields.

    HAR does not say whether they are decoded, so a field with an escape counts as plain text.
    """
    found: dict[str, list[Profile]] = {}
    for name, text in fields:
        is_bare = len(fields) == 1 and text == ""
        value = FILE if text is None else STRING if "%" in text or "+" in text else profile_of_text(text)
        found.setdefault("*" if is_bare else from_form(name), []).append(value)
    return profile_of_fields(found)


def _multipart(message: Message, body: str | bytes, words: Words | None) -> Profile:
    if (parts := multipart_parts(message, body)) is None:
        return ANYTHING if "content-type" in message.headers else NOTHING  # The boundary was not recorded.
    _note_names(((part.name, part.text) for part in parts), words)
    found: dict[str, list[Profile]] = {}
    for part in parts:
        is_plain = part.text is not None and part.media_type is None
        found.setdefault(part.name, []).append(profile_of_text(part.text or "") if is_plain else FILE)
    return profile_of_fields(found)
