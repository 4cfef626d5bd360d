"""Finds the changes in a body's media type: its charset, and a list of types where there was none."""

import codecs
from collections.abc import Iterator, Sequence

from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence, mark_unrecorded
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import FORM, MULTIPART, is_json_type
from wireproof_plugins.lib.openapi.media import ANY_TYPE, covers, parameters_of
from wireproof_plugins.lib.openapi.model import Media

_JSON = "application/json"
_SAMPLES = "a", "é", "€", "\N{CYRILLIC SMALL LETTER YA}", "\N{HIRAGANA LETTER A}"


def listing_changes(
    differ: SchemaDiffer, holder: Holder, old: Sequence[Media], new: Sequence[Media], *, success: bool
) -> Iterator[Occurrence]:
    """Yield a change if a Swagger operation that named no media type now names some.

    It is a break if they leave out the one that clients assume. OpenAPI 3 must name some, so naming that one
    there is no change.
    """
    names, usual = [media.name for media in new], _usual_type(differ, old[0])
    if all(any(covers(name, media.name) for name in names) for media in old):
        return
    is_lost = bool(usual) and not any(
        covers(name, usual) or (usual == _JSON and is_json_type(media_type_of(name))) for name in names
    )
    if is_lost or new[0].named_at:
        sites, after = (old[0].site, new[0].named_at or new[0].site), " or ".join(names)
        before = "any media type" if old[0].name == ANY_TYPE else "either kind of form"
        summary = f"must now be {after}" + (f", and no longer {usual}" if is_lost else "")
        narrows = is_lost and (success or holder.flow == "sent")
        yield holder.change(
            "media type", "removed", sites, before, after, summary, narrows=narrows, success=success
        )


def _usual_type(differ: SchemaDiffer, assumed: Media) -> str:
    """Return the media type that clients use where none is named, or "" if it could be any."""
    outline = differ.outline(assumed.schema)
    if assumed.name == ANY_TYPE:
        return _JSON if outline.properties or outline.types & {"object", "array"} else ""
    fields = (schema for field in outline.properties.values() for schema in field.roots)
    return MULTIPART if any(schema.written.get("type") == "file" for schema in fields) else FORM


def charset_changes(holder: Holder, old: Media, new: Media, offered: Sequence[Media]) -> Iterator[Occurrence]:
    """Yield a change if the charset of `old` is no longer `offered`. Misread text proves a break."""
    was, now = _charset(old), _charset(new)
    alike = (media for media in offered if media_type_of(media.name) == media_type_of(new.name))
    if was in map(_charset, alike) or {was, now} == {"", "utf-8"}:
        return
    misread = _misread_text(*((was, now) if holder.flow == "sent" else (now, was)))
    before, after = (f"charset {name}" if name else "no charset" for name in (was, now))
    summary = f"has {after} in place of {before}" + (f', so "{misread}" is misread' if misread else "")
    sites = old.named_at or old.site, new.named_at or new.site
    facts = {"narrows": bool(misread), "widens": bool(misread), "counterexample": misread}
    yield from mark_unrecorded([holder.change("encoding", "changed", sites, before, after, summary, **facts)])


def _charset(media: Media) -> str:
    name = parameters_of(media.name).get(
        "charset", "utf-8" if is_json_type(media_type_of(media.name)) else ""
    )
    try:
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        return name.lower()


def _misread_text(written_in: str, read_as: str) -> str | None:
    for text in _SAMPLES if written_in and read_as else ():
        try:
            if text.encode(written_in).decode(read_as, "replace") != text:
                return text
        except (LookupError, ValueError):  # The charset is unknown, or lacks this character.
            continue
    return None
