"""Changes in the media types of a body, and in what each holds."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.occurrences import (
    Holder,
    Occurrence,
    Sites,
    first_doubt,
    unrecorded,
)
from wireproof_plugins.builtin.breaking.parameters import emptiness_changes, style_changes
from wireproof_plugins.builtin.breaking.schemas import Values, schema_changes
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import FORM
from wireproof_plugins.lib.openapi.media import UNLABELLED, covers, select_media
from wireproof_plugins.lib.openapi.model import Body, Encoding, Media
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline

_JSON = "application/json"


def content_changes(
    values: Values, holder: Holder, old: Body, new: Body, *, success: bool = False
) -> Iterator[Occurrence]:
    if isinstance(old.content, Unknown) or isinstance(new.content, Unknown):
        yield holder.undecided("body", (old.site, new.site), first_doubt(old.content, new.content))
        return
    pairs = _pairs(old.content, new.content)
    is_sent = holder.flow == "sent"
    for was in old.content:
        # Of a range, clients may send any member, and receive whichever the server picks.
        is_kept = _covering(new.content, was) or (
            (was.is_assumed or not is_sent) and any(was is each for each, _ in pairs)
        )
        if not is_kept and not (was.is_assumed and pairs):
            sites, summary = (_naming(was), _listing(new)), f"is no longer {was.name}"
            yield _of_media(holder, was).removed(
                "media type", sites, was.name, summary, narrows=True, success=success
            )
    for now in new.content:
        if not _covering(old.content, now) and not (pairs and (now.is_assumed or old.content[0].is_assumed)):
            yield holder.added(
                "media type",
                (_listing(old), _naming(now)),
                now.name,
                f"may now be {now.name}",
                success=success,
            )
    for was, now in pairs:
        yield from _media_changes(values, _of_media(holder, was), was, now)


def _naming(media: Media) -> Site:
    return media.named_at or media.site


def _listing(body: Body) -> Site:
    named = () if isinstance(body.content, Unknown) else (each.named_at for each in body.content)
    return next(filter(None, named), body.site)


def _of_media(holder: Holder, media: Media) -> Holder:
    return holder._replace(answer=holder.answer and holder.answer._replace(media_type=media.name))


def _pairs(old: Sequence[Media], new: Sequence[Media]) -> list[tuple[Media, Media]]:
    """Those that would apply to the same message."""
    forward = [(was, now) for was in old if (now := _covering(new, was))]
    backward = [(was, now) for now in new if (was := _covering(old, now))]
    return list(dict.fromkeys(forward + backward))


def _covering(content: Sequence[Media], media: Media) -> Media | None:
    if same := [each for each in content if each.name == media.name]:
        return same[0]
    found = select_media(content, media.name)
    return found if isinstance(found, Media) else None


def _media_changes(values: Values, holder: Holder, old: Media, new: Media) -> Iterator[Occurrence]:
    sites = old.site, new.site
    if old.unread is not None or new.unread is not None:
        yield holder.undecided("body", sites, first_doubt(old.unread, new.unread))
        return
    name = media_type_of(new.name if "*" in old.name else old.name)
    schemas = _schema_of(old), _schema_of(new)
    if name == FORM or name.startswith("multipart/form-data"):
        yield from schema_changes(holder, values.effects(holder, schemas, sites, "text", ("object",)))
        yield from _field_changes(values, holder, old, new, is_multipart=name != FORM)
    else:
        is_typed = "json" in name or "yaml" in name or covers(name, _JSON)
        is_file = any(each.written.get("type") == "file" for each in schemas if each)
        effects = values.effects(holder, schemas, sites, "json" if is_typed and not is_file else "text")
        yield from schema_changes(holder, effects, is_xml=name.endswith("xml"))
    yield from values.changes(holder, (old.item_schema, new.item_schema), sites, "json")


def _field_changes(
    values: Values, holder: Holder, old: Media, new: Media, *, is_multipart: bool
) -> Iterator[Occurrence]:
    sites = old.site, new.site
    was, now = (values.outline(each.schema).properties for each in (old, new))
    for name in sorted(was.keys() & now.keys()):
        field = holder._replace(name=f"{holder.name} field {name}")
        schemas = was[name].roots[0], now[name].roots[0]
        before, after = (each.encodings.get(name, Encoding(style="")) for each in (old, new))
        yield from unrecorded(style_changes(values, field, (before, after), schemas, sites))
        yield from unrecorded(emptiness_changes(values, field, (before, after), schemas[1], sites))
        if not is_multipart:
            continue
        usual = _usual_type(values, was[name])
        yield from unrecorded(_part_changes(field, before, after, usual, sites))
        if not before.style and usual == _usual_type(values, now[name]) == _JSON:
            yield from (
                replace(each, path=(name, *(each.path or ())))
                for each in values.changes(holder, schemas, sites, "json")
            )


def _part_changes(
    part: Holder, old: Encoding, new: Encoding, usual: str, sites: Sites
) -> Iterator[Occurrence]:
    for each in old.media_types or (usual,):
        if new.media_types and not any(covers(it, media_type_of(each)) for it in new.media_types):
            yield part.removed("media type", sites, each, f"is no longer {each}", narrows=True)
    for name in sorted({*old.required_headers, *new.required_headers}):
        header = part._replace(name=f"{part.name} header {name}")
        yield from header.need("header", sites, name in old.required_headers, name in new.required_headers)


def _usual_type(values: Values, field: Outline) -> str:
    """That of a part whose encoding names none. An array is a part for each item."""
    schemas = in_place(field.roots, certain=True)
    if items := [each.parts["items"] for each in schemas if "items" in each.parts]:
        schemas, field = in_place(items, certain=True), values.outline(items[0])
    if field.types - {"null"} == {"object"}:
        return _JSON
    written = [each.written for each in schemas]
    stated = (str(each["contentMediaType"]) for each in written if "contentMediaType" in each)
    is_file = any(each.get("format") == "binary" or each.get("type") == "file" for each in written)
    return next(
        stated, UNLABELLED if is_file or not any("type" in each for each in written) else "text/plain"
    )


def _schema_of(media: Media) -> Schema | None:
    """Swagger's form fields make up an object that is written nowhere, so it is written out here."""
    schema = media.schema
    if not schema or schema.written or "properties" not in schema.parts:
        return schema
    fields = {name: each.node.value for name, each in schema.parts["properties"].items()}
    node = schema.node
    whole = Schema(Node({"type": "object", "properties": fields}, node.file, node.pointer), schema.schemas)
    whole.assertions, whole.parts = schema.assertions, schema.parts
    return whole
