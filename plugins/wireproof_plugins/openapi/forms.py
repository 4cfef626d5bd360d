"""Form and multipart bodies as the JSON objects that their schemas describe."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Raw

from wireproof import Unknown
from wireproof_plugins.openapi.coercion import coerce
from wireproof_plugins.openapi.media import covers, is_json_type
from wireproof_plugins.openapi.model import Encoding, Media
from wireproof_plugins.openapi.nodes import escape
from wireproof_plugins.openapi.schema.breaches import Breach
from wireproof_plugins.openapi.schema.compiled import encode
from wireproof_plugins.openapi.schema.inspection import Inspection, Inspector, combined, doubted, is_json
from wireproof_plugins.openapi.schema.outline import Outline
from wireproof_plugins.openapi.styles import Decode, Pairs, from_pairs, keys_of
from wireproof_plugins.traffic.exchange import media_type_of
from wireproof_plugins.traffic.names import printable_media_type

_DEFAULT = Encoding()
_DROPPED = Unknown("the content of an uploaded file was not recorded")


class Part(NamedTuple):
    name: str
    text: str | None
    """`None` for a file whose content the recorder dropped."""
    media_type: str | None = None


def inspect_form(pairs: Pairs, decode: Decode, media: Media, inspector: Inspector) -> Inspection:
    return inspector.inspect(encode(dict(_fields(pairs, decode, media, inspector.outline))))


def inspect_parts(parts: Iterable[Part], media: Media, inspector: Inspector) -> Inspection:
    pairs: dict[str, list[str]] = {}
    mislabelled, opaque = [], dict[str, Unknown]()
    for name, text, media_type in parts:
        pairs.setdefault(name, []).append(text or "")
        pointer, wanted = f"/{escape(name)}", media.encodings.get(name, _DEFAULT).media_types
        if text is None:
            opaque[pointer] = _DROPPED
        elif media_type and media_type.endswith("xml"):
            opaque[pointer] = Unknown("a schema on XML cannot be judged")
        if media_type and wanted and not any(covers(each, media_type) for each in wanted):
            words = f"a part of type {' or '.join(wanted)} at {pointer}", printable_media_type(media_type)
            mislabelled.append(Breach(pointer, "contentType", "", *words, site=media.site))
    found = inspect_form(pairs, str, media, inspector)
    pieces = [Inspection(tuple(mislabelled)), found]
    if not isinstance(found.breaches, Unknown):
        fields = {each: "/".join(each.pointer.split("/")[:2]) for each in found.breaches}
        pieces[1] = found._replace(
            breaches=tuple(each for each, field in fields.items() if field not in opaque)
        )
        pieces += (doubted(opaque[field]) for field in fields.values() if field in opaque)
    return combined(pieces)


def multipart_parts(body: bytes, boundary: str, *, files_dropped: bool) -> list[Part] | None:
    """`None` unless the body is whole, well-formed multipart."""
    from python_multipart.multipart import MultipartParser, parse_options_header

    headers: list[list[bytes]] = []
    parts: list[tuple[list[list[bytes]], list[bytes]]] = []
    ended = []

    def on_part_begin() -> None:
        nonlocal headers
        headers = []
        parts.append((headers, []))

    def on_header(side: int, text: bytes) -> None:
        headers[-1][side] += text

    callbacks: Any = {
        "on_part_begin": on_part_begin,
        "on_header_begin": lambda: headers.append([b"", b""]),
        "on_header_field": lambda data, start, end: on_header(0, data[start:end]),
        "on_header_value": lambda data, start, end: on_header(1, data[start:end]),
        "on_part_data": lambda data, start, end: parts[-1][1].append(data[start:end]),
        "on_end": lambda: ended.append(True),
    }
    try:
        parser = MultipartParser(boundary.encode(), callbacks)
        parser.logger.disabled = True  # its warnings quote the body
        parser.write(body[max(0, body.find(b"--" + boundary.encode())) :])  # past any preamble
    except ValueError:
        return None
    found = []
    for lines, chunks in parts:
        named = {name.lower(): value for name, value in lines}
        options = parse_options_header(named.get(b"content-disposition"))[1]
        content, label = b"".join(chunks), named.get(b"content-type", b"").decode("latin-1")
        is_dropped = files_dropped and not content and b"filename" in options
        is_binary = b"filename" in options and not is_json_type(media_type_of(label))
        text = None if is_dropped else content.decode("latin-1" if is_binary else "utf-8", "replace")
        found.append(
            Part(options.get(b"name", b"").decode(errors="replace"), text, media_type_of(label) or None)
        )
    return found if ended else None


def _fields(pairs: Pairs, decode: Decode, media: Media, outline: Outline) -> Iterator[tuple[str, Any]]:
    unclaimed = dict(pairs)
    for name, field in outline.properties.items():
        encoding = media.encodings.get(name)
        if name in pairs and (encoding is None or encoding.media_types):
            yield (
                name,
                _by_content([decode(value) for value in unclaimed.pop(name, pairs[name])], field, encoding),
            )
            continue
        # With no encoding given, clients write `tags[]` and `owner[name]` as readily as anything else.
        if (
            encoding is None
            and field.types & {"array", "object"}
            and any(key.startswith(f"{name}[") for key in pairs)
        ):
            encoding = Encoding("deepObject")
        keys = keys_of(name, unclaimed, encoding or _DEFAULT, field, outline.listed)
        if own := {key: unclaimed.pop(key) for key in keys if key == name or key not in outline.listed}:
            yield (
                name,
                _likeliest(list(from_pairs(name, own, encoding or _DEFAULT, field, decode)) or [""], field),
            )
    for name, values in unclaimed.items():
        if name not in outline.properties:
            yield name, _by_content([decode(value) for value in values], outline.others, None)


def _by_content(texts: list[str], field: Outline, encoding: Encoding | None) -> Any:
    """A field with no style: each item is plain text, or JSON if it is structured or declared so."""
    declared = encoding is not None and any(
        is_json_type(media_type_of(each)) for each in encoding.media_types
    )

    def one(text: str, outline: Outline) -> Any:
        is_structured = outline.types & {"array", "object"} and text.lstrip().startswith(("{", "["))
        if (declared or is_structured) and is_json(text.encode()):
            return Raw(text.encode())
        return coerce(text, outline)

    readings = [one(texts[-1], field)] if len(texts) == 1 or "array" not in field.types else []
    if "array" in field.types:
        readings.insert(
            len(readings) if texts[0].lstrip().startswith("[") else 0,
            [one(text, field.items) for text in texts],
        )
    return _likeliest(readings, field)


def _likeliest(readings: list[Any], field: Outline) -> Any:
    """The first reading that conforms, or else the first."""
    return next(filter(field.accepts, readings), readings[0]) if len(readings) > 1 else readings[0]
