"""The facts that requests and responses share about their content."""

from functools import lru_cache
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.openapi.bodies import Inspect, body_inspector
from wireproof_plugins.openapi.media import is_json_type, select_media
from wireproof_plugins.openapi.model import Body
from wireproof_plugins.openapi.schema.inspection import CLEAN, Inspection, Inspectors, doubted
from wireproof_plugins.traffic.exchange import Message, media_type_of
from wireproof_plugins.traffic.subjects import shown_media_type


class Labelled(NamedTuple):
    """What follows from a message's Content-Type alone."""

    media_type: str | Unknown | None
    matched_type: str | Unknown | None
    json_declared: bool | Unknown
    inspect: Inspect

    def inspection(self, message: Message) -> Inspection:
        if message.has_body is True:
            return self.inspect(message)
        return doubted(message.has_body) if isinstance(message.has_body, Unknown) else CLEAN


class ContentFacts:
    def __init__(self, body: Body, inspectors: Inspectors) -> None:
        self.body = body
        self._inspectors = inspectors
        content = body.content
        self.declared_types = (
            content if isinstance(content, Unknown) else tuple(media.name for media in content)
        )
        self.labelled = lru_cache(16)(self._labelled)

    def _labelled(self, content_type: str | Unknown | None) -> Labelled:
        shown, content = shown_media_type(content_type), self.body.content
        if isinstance(content, Unknown):
            return Labelled(shown, content, content, lambda _: doubted(content))
        media = content_type if isinstance(content_type, Unknown) else select_media(content, content_type)
        possible = content if media is None or isinstance(media, Unknown) else (media,)
        json_declared = all(
            is_json_type(media_type_of(each.name)) and self._inspectors.outlines.of(each.schema).types
            for each in possible
        )
        if isinstance(media, Unknown):
            return Labelled(shown, media, json_declared, lambda _: doubted(media))
        if media is None:
            return Labelled(shown, None, json_declared, lambda _: CLEAN)
        media_type = media_type_of(str(content_type or "application/octet-stream"))
        return Labelled(shown, media.name, json_declared, body_inspector(media, media_type, self._inspectors))
