"""Finds the changes in the media types of a body, and in the schema of each."""

from collections.abc import Iterator, Sequence

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.compatibility.channels import is_all_text
from wireproof_plugins.builtin.breaking.forms import field_changes
from wireproof_plugins.builtin.breaking.media_types import charset_changes, listing_changes
from wireproof_plugins.builtin.breaking.occurrences import (
    Holder,
    Occurrence,
    first_unknown,
)
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer, Written
from wireproof_plugins.builtin.breaking.xml_layout import xml_changes
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import FORM
from wireproof_plugins.lib.openapi.media import covers, select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline

_JSON = "application/json"


def content_changes(
    differ: SchemaDiffer, holder: Holder, old: Body, new: Body, *, success: bool = False
) -> Iterator[Occurrence]:
    if isinstance(old.content, Unknown) or isinstance(new.content, Unknown):
        if not (differ.is_same_unknown(old.content, new.content) and differ.is_copy((old.site, new.site))):
            yield holder.undecided("body", (old.site, new.site), first_unknown(old.content, new.content))
        return
    pairs = _pairs(old.content, new.content)
    is_sent = holder.flow == "sent"
    for was in old.content:
        # Clients may send any member of a range, but receive whichever one the server picks.
        is_kept = _covering_media(new.content, was) or (
            (was.is_assumed or not is_sent) and any(was is paired for paired, _ in pairs)
        )
        if not is_kept and not (was.is_assumed and pairs):
            sites, summary = (_name_site(was), _content_site(new)), f"is no longer {was.name}"
            yield _of_media(holder, was).removed(
                "media type", sites, was.name, summary, narrows=True, success=success
            )
    for now in new.content:
        if not _covering_media(old.content, now) and not (
            pairs and (now.is_assumed or old.content[0].is_assumed)
        ):
            yield holder.added(
                "media type",
                (_content_site(old), _name_site(now)),
                now.name,
                f"may now be {now.name}",
                success=success,
            )
    if pairs and old.content[0].is_assumed:
        yield from listing_changes(differ, holder, old.content, new.content, success=success)
    for was, now in pairs:
        yield from charset_changes(_of_media(holder, was), was, now, new.content)
        yield from _media_changes(differ, _of_media(holder, was), was, now)


def _name_site(media: Media) -> Site:
    return media.named_at or media.site


def _content_site(body: Body) -> Site:
    named = () if isinstance(body.content, Unknown) else (media.named_at for media in body.content)
    return next(filter(None, named), body.site)


def _of_media(holder: Holder, media: Media) -> Holder:
    return holder._replace(
        response_key=holder.response_key and holder.response_key._replace(media_type=media.name)
    )


def _pairs(old: Sequence[Media], new: Sequence[Media]) -> list[tuple[Media, Media]]:
    """Pair the old and the new media types that would apply to the same message."""
    forward = [(was, now) for was in old if (now := _covering_media(new, was))]
    backward = [(was, now) for now in new if (was := _covering_media(old, now))]
    return list(dict.fromkeys(forward + backward))


def _covering_media(content: Sequence[Media], media: Media) -> Media | None:
    if same := [candidate for candidate in content if candidate.name == media.name]:
        return same[0]
    found = select_media(content, media.name)
    return found if isinstance(found, Media) else None


def _media_changes(differ: SchemaDiffer, holder: Holder, old: Media, new: Media) -> Iterator[Occurrence]:
    sites = old.site, new.site
    if old.unread is not None or new.unread is not None:
        if not (differ.is_same_unknown(old.unread, new.unread) and differ.is_copy(sites)):
            yield holder.undecided("body", sites, first_unknown(old.unread, new.unread))
        return
    name = media_type_of(new.name if "*" in old.name else old.name)
    schemas = _schema_of(old), _schema_of(new)
    if name == FORM or name.startswith("multipart/form-data"):
        yield from differ.described(holder, differ.effects(holder, schemas, sites, "text", ("object",)))
        yield from field_changes(differ, holder, old, new, is_multipart=name != FORM)
    else:
        is_typed = _keeps_types(name, [differ.outline(schema) for schema in schemas])
        is_file = any(schema.written.get("type") == "file" for schema in schemas if schema)
        written: Written = "json" if is_typed and not is_file else "text"
        if name.endswith("xml"):
            yield from xml_changes(differ, holder, schemas, sites, written)
        else:
            yield from differ.changes(holder, schemas, sites, written)
        if name.startswith("multipart/"):
            yield from field_changes(differ, holder, old, new, is_multipart=True)
    yield from differ.changes(holder, (old.item_schema, new.item_schema), sites, "json")


def _keeps_types(media_type: str, outlines: Sequence[Outline]) -> bool:
    """True if a body tells `7` from `"7"`. So does a structure in any syntax not known to be all text."""
    if "json" in media_type or "yaml" in media_type or covers(media_type, _JSON):
        return True
    return not is_all_text(media_type) and all(outline.types & {"array", "object"} for outline in outlines)


def _schema_of(media: Media) -> Schema | None:
    """Return the schema of a body. Swagger's form fields imply an object schema, which is built here."""
    schema = media.schema
    if not schema or schema.written or "properties" not in schema.parts:
        return schema
    fields = {name: field.node.value for name, field in schema.parts["properties"].items()}
    node = schema.node
    whole = Schema(Node({"type": "object", "properties": fields}, node.file, node.pointer), schema.schemas)
    whole.assertions, whole.parts = schema.assertions, schema.parts
    return whole
