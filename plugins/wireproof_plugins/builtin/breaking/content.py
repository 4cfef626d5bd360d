"""Finds the changes in the media types of a body, and in the schema of each."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.labels import charset_changes, listing_changes, xml_root_changes
from wireproof_plugins.builtin.breaking.occurrences import (
    Holder,
    Occurrence,
    Sites,
    first_unknown,
    is_same_doubt,
    mark_unrecorded,
)
from wireproof_plugins.builtin.breaking.parameters import (
    emptiness_changes,
    split_field_changes,
    style_changes,
)
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer, schema_changes
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import FORM
from wireproof_plugins.lib.openapi.media import UNLABELLED, covers, select_media
from wireproof_plugins.lib.openapi.model import Body, Encoding, Media, Parameter
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline

_JSON = "application/json"


def content_changes(
    differ: SchemaDiffer, holder: Holder, old: Body, new: Body, *, success: bool = False
) -> Iterator[Occurrence]:
    if isinstance(old.content, Unknown) or isinstance(new.content, Unknown):
        if not (is_same_doubt(old.content, new.content) and differ.is_copy((old.site, new.site))):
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
    if pairs and old.content[0].is_assumed and not new.content[0].is_assumed:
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
        if not (is_same_doubt(old.unread, new.unread) and differ.is_copy(sites)):
            yield holder.undecided("body", sites, first_unknown(old.unread, new.unread))
        return
    name = media_type_of(new.name if "*" in old.name else old.name)
    schemas = _schema_of(old), _schema_of(new)
    if name == FORM or name.startswith("multipart/form-data"):
        yield from schema_changes(holder, differ.effects(holder, schemas, sites, "text", ("object",)))
        yield from _field_changes(differ, holder, old, new, is_multipart=name != FORM)
    else:
        is_typed = "json" in name or "yaml" in name or covers(name, _JSON)
        is_file = any(schema.written.get("type") == "file" for schema in schemas if schema)
        effects = differ.effects(holder, schemas, sites, "json" if is_typed and not is_file else "text")
        yield from schema_changes(holder, effects, is_xml=name.endswith("xml"))
        if name.endswith("xml"):
            yield from xml_root_changes(differ, holder, old, new)
    yield from differ.changes(holder, (old.item_schema, new.item_schema), sites, "json")


def _field_changes(
    differ: SchemaDiffer, holder: Holder, old: Media, new: Media, *, is_multipart: bool
) -> Iterator[Occurrence]:
    """Yield the changes in how the fields of a form are encoded."""
    sites = old.site, new.site
    was, now = (differ.outline(media.schema).properties for media in (old, new))
    for name in sorted(was.keys() & now.keys()):
        field = holder._replace(name=f"{holder.name} field {name}")
        schemas = was[name].roots[0], now[name].roots[0]
        before, after = (media.encodings.get(name, Encoding(style="")) for media in (old, new))
        yield from mark_unrecorded(style_changes(differ, field, (before, after), schemas, sites))
        yield from mark_unrecorded(emptiness_changes(differ, field, (before, after), schemas[1], sites))
        as_parameters = (
            Parameter(name, "query", schema.node.site, encoding=encoding, schema=schema)
            for encoding, schema in zip((before, after), schemas, strict=True)
        )
        yield from split_field_changes(differ, holder, *as_parameters)
        if not is_multipart:
            continue
        usual = _default_part_type(differ, was[name])
        yield from mark_unrecorded(_part_changes(field, before, after, usual, sites))
        if not before.style and usual == _default_part_type(differ, now[name]) == _JSON:
            yield from (
                replace(change, path=(name, *(change.path or ())))
                for change in differ.changes(holder, schemas, sites, "json")
            )


def _part_changes(
    part: Holder, old: Encoding, new: Encoding, usual: str, sites: Sites
) -> Iterator[Occurrence]:
    for media_type in old.media_types or (usual,):
        if new.media_types and not any(
            covers(offered, media_type_of(media_type)) for offered in new.media_types
        ):
            yield part.removed("media type", sites, media_type, f"is no longer {media_type}", narrows=True)
    for name in sorted({*old.required_headers, *new.required_headers}):
        header = part._replace(name=f"{part.name} header {name}")
        yield from header.required_changes(
            "header", sites, name in old.required_headers, name in new.required_headers
        )


def _default_part_type(differ: SchemaDiffer, field: Outline) -> str:
    """Return the media type of a multipart field whose encoding names none.

    An array is sent as one part for each item, so the type of its items counts.
    """
    schemas = in_place(field.roots, certain=True)
    if items := [schema.parts["items"] for schema in schemas if "items" in schema.parts]:
        schemas, field = in_place(items, certain=True), differ.outline(items[0])
    if field.types - {"null"} == {"object"}:
        return _JSON
    written = [schema.written for schema in schemas]
    stated = (str(keywords["contentMediaType"]) for keywords in written if "contentMediaType" in keywords)
    is_file = any(
        keywords.get("format") == "binary" or keywords.get("type") == "file" for keywords in written
    )
    return next(
        stated, UNLABELLED if is_file or not any("type" in keywords for keywords in written) else "text/plain"
    )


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
