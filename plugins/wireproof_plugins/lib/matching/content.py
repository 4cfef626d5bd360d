"""The facts that requests and responses share about their content."""

from functools import lru_cache

from msgspec import Struct

from wireproof import Unknown
from wireproof_plugins.lib.base.pointers import last_step
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.openapi.bodies import Inspect, body_inspector, takes_anything
from wireproof_plugins.lib.openapi.media import (
    ANY_TYPE,
    UNLABELLED,
    is_json_type,
    is_xml_type,
    is_yaml_type,
    select_media,
)
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.openapi.recorded import unpacked
from wireproof_plugins.lib.schema.inspection import CLEAN, Inspection, Inspectors, combined, doubted
from wireproof_plugins.lib.traffic.subjects import shown_media_type

_UNDECLARED = doubted(
    Unknown(
        "the body's media type is not declared, so no schema applies to it", cause="undeclared-media-type"
    )
)


class Labelled(Struct, frozen=True, eq=False):
    """What follows from a message's Content-Type alone."""

    media_type: str | Unknown | None
    matched_type: str | Unknown | None
    json_declared: bool | Unknown
    inspect: Inspect
    when_empty: Inspection = CLEAN
    """No content is the empty text, which a schema may refuse. It is never JSON, as `json_declared` tells."""
    media: Media | None = None


class ContentReading(Struct, frozen=True, gc=False, cache_hash=True):
    sent: bool | Unknown
    label: Labelled
    found: Inspection


def _has_faults(found: Inspection) -> bool:
    return isinstance(found.breaches, tuple) and bool(found.breaches)


def _without_filtered_credentials(found: Inspection, message: Message) -> Inspection:
    """A filter may put any text in the place of a password or token, so a fault there is unproven."""
    if not message.witness or isinstance(found.breaches, Unknown):
        return found
    proven, doubts = [], []
    for breach in found.breaches:
        is_text = breach.found == "string" and not breach.name
        if is_text and (doubt := message.witness.of_property(last_step(breach.pointer))) is not None:
            doubts.append(Inspection(doubt))
        else:
            proven.append(breach)
    return combined([found._replace(breaches=tuple(proven)), *doubts]) if doubts else found


class ContentFacts:
    def __init__(self, body: Body, inspectors: Inspectors) -> None:
        self.declared = content = body.content
        self._inspectors = inspectors
        self._usual = lru_cache(16)(self._if_clean)
        self.declared_types = (
            content if isinstance(content, Unknown) else tuple(media.name for media in content)
        )

    def read(self, message: Message) -> ContentReading:
        usual = self._usual(message.has_body, message.content_type)
        if usual.sent is not True or (inspect := usual.label.inspect) is takes_anything:
            return usual
        if "content-encoding" in message.headers:
            message = unpacked(message)
        if (found := inspect(message)) is CLEAN:
            return usual
        if _has_faults(found):
            doubt = message.body_doubt()
            found = _without_filtered_credentials(found, message) if doubt is None else doubted(doubt)
        return self.reading(True, usual.label, found)

    def _if_clean(self, is_sent: bool | Unknown, content_type: str | Unknown | None) -> ContentReading:
        """The reading of a message with no body to inspect, or with nothing to say about it."""
        label = self._labelled(content_type)
        if is_sent is True:
            return ContentReading(True, label, CLEAN)
        if is_sent is False or label.inspect is takes_anything:
            return self.reading(is_sent, label, label.when_empty)
        return self.reading(is_sent, label, doubted(is_sent))

    def reading(self, is_sent: bool | Unknown, label: Labelled, found: Inspection) -> ContentReading:
        """A check is in doubt only where the contract has something that it could break."""
        if found is not CLEAN and not isinstance(self.declared, Unknown):
            possible = [label.media] if label.media else self.declared
            if all(each.unread is None for each in possible):
                schemas = [
                    schema for each in possible for schema in (each.schema, each.item_schema) if schema
                ]
                found = self._inspectors.narrowed(found, schemas)
        return ContentReading(is_sent, label, found)

    def _labelled(self, content_type: str | Unknown | None) -> Labelled:
        shown, content = shown_media_type(content_type), self.declared
        if isinstance(content, Unknown):
            return Labelled(shown, content, content, lambda _: doubted(content))
        if not content:
            return Labelled(shown, None, False, takes_anything)
        media = content_type if isinstance(content_type, Unknown) else select_media(content, content_type)
        possible = content if media is None or isinstance(media, Unknown) else (media,)
        json_declared = all(
            is_json_type(media_type_of(each.name)) and self._inspectors.outlines.of(each.schema).types
            for each in possible
        )
        if isinstance(media, Unknown):
            matched = ANY_TYPE if self.declared_types == (ANY_TYPE,) else media
            return Labelled(shown, matched, json_declared, lambda _: doubted(media))
        if media is None:
            return Labelled(shown, None, json_declared, lambda _: _UNDECLARED)
        media_type = media_type_of(str(content_type or UNLABELLED))
        inspect = body_inspector(media, media_type, self._inspectors)
        is_text = media_type.startswith("text/") or is_xml_type(media_type) or is_yaml_type(media_type)
        when_empty = (
            inspect(Message({}, {}, media_type, False, ""))
            if is_text and not is_json_type(media_type)
            else CLEAN
        )
        return Labelled(shown, media.name, json_declared, inspect, when_empty, media)
