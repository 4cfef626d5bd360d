"""The facts that requests and responses share about their content."""

from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.http.body import decompressed_message
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.openapi.bodies import Inspect, body_inspector, takes_anything
from wireproof_plugins.lib.openapi.media import ANY_TYPE, UNLABELLED, is_xml_type, is_yaml_type, select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.inspection import (
    CLEAN,
    Inspection,
    Inspectors,
    combined,
    unknown_inspection,
)
from wireproof_plugins.lib.subjects.facts import RequestValue, ResponseBody, Undeclared
from wireproof_plugins.lib.traffic.observer import shown_media_type

_UNDECLARED = unknown_inspection(
    Unknown(
        "the body's media type is not declared, so no schema applies to it", cause="undeclared-media-type"
    )
)


class MediaTypeMatch(Struct, frozen=True, eq=False):
    """What follows from a message's Content-Type alone."""

    media_type: str | Unknown | None
    matched_type: str | Unknown | None
    json_declared: bool | Unknown
    inspect: Inspect
    when_empty: Inspection = CLEAN
    """No content is the empty text, which a schema may refuse. It is never JSON, as `json_declared` tells."""
    media: Media | None = None


class ParsedBody(Struct, frozen=True, gc=False, cache_hash=True):
    sent: bool | Unknown
    label: MediaTypeMatch
    found: Inspection


def _has_faults(found: Inspection) -> bool:
    return isinstance(found.breaches, tuple) and bool(found.breaches)


def _without_filtered_credentials(found: Inspection, message: Message) -> Inspection:
    """A filter may put any text in the place of a password or token, so a fault there is unproven."""
    if not message.recorded_parts or isinstance(found.breaches, Unknown):
        return found
    proven, doubts = [], []
    for breach in found.breaches:
        is_text = breach.found == "string" and not breach.name
        if is_text and (doubt := message.why_unsure("property", last_step(breach.pointer))) is not None:
            doubts.append(Inspection(doubt))
        else:
            proven.append(breach)
    return combined([found._replace(breaches=tuple(proven)), *doubts]) if doubts else found


class BodyParser:
    def __init__(self, body: Body, inspectors: Inspectors) -> None:
        self.declared = content = body.content
        self._inspectors = inspectors
        self._usual = lru_cache(16)(self._if_clean)
        self.declared_types = (
            content if isinstance(content, Unknown) else tuple(media.name for media in content)
        )

    def parse(self, message: Message) -> ParsedBody:
        usual = self._usual(message.has_body, message.content_type)
        if usual.sent is not True or (inspect := usual.label.inspect) is takes_anything:
            return usual
        if "content-encoding" in message.headers:
            message = decompressed_message(message)
        if (found := inspect(message)) is CLEAN:
            return usual
        if _has_faults(found):
            doubt = message.why_unsure("body")
            found = (
                _without_filtered_credentials(found, message) if doubt is None else unknown_inspection(doubt)
            )
        return self.with_inspection(True, usual.label, found)

    def _if_clean(self, is_sent: bool | Unknown, content_type: str | Unknown | None) -> ParsedBody:
        """The reading of a message with no body to inspect, or with nothing to say about it."""
        label = self._labelled(content_type)
        if is_sent is True:
            return ParsedBody(True, label, CLEAN)
        if is_sent is False or label.inspect is takes_anything:
            return self.with_inspection(is_sent, label, label.when_empty)
        return self.with_inspection(is_sent, label, unknown_inspection(is_sent))

    def with_inspection(
        self, is_sent: bool | Unknown, label: MediaTypeMatch, found: Inspection
    ) -> ParsedBody:
        """A check is in doubt only where the contract has something that it could break."""
        if found is not CLEAN and not isinstance(self.declared, Unknown):
            possible = [label.media] if label.media else self.declared
            if all(each.unread is None for each in possible):
                schemas = [
                    schema for each in possible for schema in (each.schema, each.item_schema) if schema
                ]
                found = self._inspectors.narrowed(found, schemas)
        return ParsedBody(is_sent, label, found)

    def _labelled(self, content_type: str | Unknown | None) -> MediaTypeMatch:
        shown, content = shown_media_type(content_type), self.declared
        if isinstance(content, Unknown):
            return MediaTypeMatch(shown, content, content, lambda _: unknown_inspection(content))
        if not content:
            return MediaTypeMatch(shown, None, False, takes_anything)
        media = content_type if isinstance(content_type, Unknown) else select_media(content, content_type)
        possible = content if media is None or isinstance(media, Unknown) else (media,)
        json_declared = all(
            is_json_type(media_type_of(each.name)) and self._inspectors.outlines.of(each.schema).types
            for each in possible
        )
        if isinstance(media, Unknown):
            matched = ANY_TYPE if self.declared_types == (ANY_TYPE,) else media
            return MediaTypeMatch(shown, matched, json_declared, lambda _: unknown_inspection(media))
        if media is None:
            return MediaTypeMatch(shown, None, json_declared, lambda _: _UNDECLARED)
        media_type = media_type_of(str(content_type or UNLABELLED))
        inspect = body_inspector(media, media_type, self._inspectors)
        is_text = media_type.startswith("text/") or is_xml_type(media_type) or is_yaml_type(media_type)
        when_empty = (
            inspect(Message({}, {}, media_type, False, ""))
            if is_text and not is_json_type(media_type)
            else CLEAN
        )
        return MediaTypeMatch(shown, media.name, json_declared, inspect, when_empty, media)


_NO_DECLARATION = Unknown("no declaration covers the body", cause="no-declaration")


class UncoveredBody(Struct, frozen=True, gc=False):
    undeclared: Undeclared
    sent: bool | Unknown
    media_type: str | Unknown | None
    presumed: str | None = None
    breaches: tuple[Breach, ...] = ()

    @property
    def facts(self) -> dict[str, Any]:
        return {"undeclared": self.undeclared, "presumed": self.presumed, "presumed_breaches": self.breaches}

    def in_request(self, status: int | Unknown, **where: Any) -> RequestValue:
        return RequestValue(status, "body", "", _NO_DECLARATION, **self.facts, **where)

    def in_response(self, status: int, **where: Any) -> ResponseBody:
        of_the_contract = ("declared_types", "matched_type", "json_declared", "breaches", "write_only")
        unknown: Any = dict.fromkeys((*of_the_contract, "extra_properties"), _NO_DECLARATION)
        return ResponseBody(
            status=status,
            matched_status=str(status),
            sent=self.sent,
            media_type=self.media_type,
            **unknown | self.facts | where,
        )


def uncovered_body(
    undeclared: Undeclared, message: Message, meant: BodyParser | None = None, name: str = ""
) -> UncoveredBody | None:
    """`None` if there is no body. `name` is that of the declaration whose content is `meant`."""
    if message.has_body is False:
        return None
    body = UncoveredBody(undeclared, message.has_body, shown_media_type(message.content_type))
    if meant is None or message.has_body is not True:
        return body
    reading = meant.parse(message)
    if reading.label.matched_type is None and (media := _media_meant(meant, message)):
        reading = meant.parse(replace(message, content_type=media.name))
    if reading.label.media is None or isinstance(breaches := reading.found.breaches, Unknown):
        return body
    if any(each.keyword == "syntax" for each in breaches):  # so it is something else, such as an error page
        return body
    return replace(body, presumed=name or reading.label.media.name, breaches=breaches)


def _media_meant(content: BodyParser, message: Message) -> Media | None:
    """Those of the same syntax, or else JSON, which is what most mislabelled bodies are; if they agree."""
    declared = () if isinstance(content.declared, Unknown) else content.declared
    for syntax in (_syntax(str(message.content_type)), "json"):
        if alike := [media for media in declared if _syntax(media.name) == syntax]:
            written = [media.schema and media.schema.written for media in alike]
            return alike[0] if all(each == written[0] for each in written) else None
    return None


def _syntax(content_type: str) -> str:
    return media_type_of(content_type).rpartition("/")[2].rpartition("+")[2].removeprefix("x-")
