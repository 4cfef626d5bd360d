"""Matches a request's or a response's body to a declared media type, and checks it against the schema.

A body that no declaration covers is checked against the declaration that was plainly meant, if there is one.
"""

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


def _no_schema(undeclared: Undeclared) -> Unknown:
    reason = f"the {undeclared} is not declared, so no schema applies to the body"
    return Unknown(
        reason,
        cause=f"undeclared-{undeclared.replace(' ', '-')}",
        fix=f"Declare the {undeclared} in the contract, or send one that is declared",
    )


_UNDECLARED = unknown_inspection(_no_schema("media type"))


class MediaTypeMatch(Struct, frozen=True, eq=False):
    """What follows from a message's Content-Type alone: the declared type, and how to check the body."""

    media_type: str | Unknown | None
    matched_type: str | Unknown | None
    json_declared: bool | Unknown
    inspect: Inspect
    when_empty: Inspection = CLEAN
    """The result for no body. A text type's schema may refuse the empty text; for JSON, a rule decides."""
    media: Media | None = None
    is_unconstrained: bool = False


class ParsedBody(Struct, frozen=True, gc=False, cache_hash=True):
    """Whether a body was sent, the media type that it matches, and what its schema says of it."""

    sent: bool | Unknown
    type_match: MediaTypeMatch
    inspection: Inspection


def _has_breaches(found: Inspection) -> bool:
    return isinstance(found.breaches, tuple) and bool(found.breaches)


def _without_filtered_credentials(found: Inspection, message: Message) -> Inspection:
    """Make a breach in a password or token unknown, where the recorder may have replaced its text."""
    if not message.recorded_parts or isinstance(found.breaches, Unknown):
        return found
    proven, unknowns = [], []
    for breach in found.breaches:
        is_text = breach.found == "string" and not breach.name
        if is_text and (unknown := message.why_unsure("property", last_step(breach.pointer))) is not None:
            unknowns.append(Inspection(unknown))
        else:
            proven.append(breach)
    return combined([found._replace(breaches=tuple(proven)), *unknowns]) if unknowns else found


class BodyParser:
    """Checks bodies against one declared request body or response."""

    def __init__(self, body: Body, inspectors: Inspectors) -> None:
        self.declared = content = body.content
        self._inspectors = inspectors
        self._unread = lru_cache(16)(self._parse_unread)
        self.declared_types = (
            content if isinstance(content, Unknown) else tuple(media.name for media in content)
        )

    def parse(self, message: Message) -> ParsedBody:
        unread = self._unread(message.has_body, message.content_type)
        if unread.sent is not True or (inspect := unread.type_match.inspect) is takes_anything:
            return unread
        if "content-encoding" in message.headers:
            message = decompressed_message(message)
        if (found := inspect(message)) is CLEAN:
            return unread
        if _has_breaches(found):
            unknown = message.why_unsure("body")
            found = (
                _without_filtered_credentials(found, message)
                if unknown is None
                else unknown_inspection(unknown)
            )
        return self.with_inspection(True, unread.type_match, found)

    def _parse_unread(self, is_sent: bool | Unknown, content_type: str | Unknown | None) -> ParsedBody:
        """Return the result for a message whose body is absent, unrecorded or conforming."""
        type_match = self._match_media_type(content_type)
        if is_sent is True:
            return ParsedBody(True, type_match, CLEAN)
        if is_sent is False or type_match.inspect is takes_anything:
            return self.with_inspection(is_sent, type_match, type_match.when_empty)
        return self.with_inspection(is_sent, type_match, unknown_inspection(is_sent))

    def with_inspection(
        self, is_sent: bool | Unknown, type_match: MediaTypeMatch, found: Inspection
    ) -> ParsedBody:
        """Make a `ParsedBody`, without the unknowns about checks that these schemas never make."""
        has_unknowns = isinstance(found.hidden, Unknown) or isinstance(found.extra, Unknown)
        if has_unknowns and not isinstance(self.declared, Unknown):
            possible = [type_match.media] if type_match.media else self.declared
            if all(media.unread is None for media in possible):
                schemas = [
                    schema for media in possible for schema in (media.schema, media.item_schema) if schema
                ]
                found = self._inspectors.narrowed(found, schemas)
        return ParsedBody(is_sent, type_match, found)

    def _match_media_type(self, content_type: str | Unknown | None) -> MediaTypeMatch:
        shown, content = shown_media_type(content_type), self.declared
        if isinstance(content, Unknown):
            return MediaTypeMatch(shown, content, content, lambda _: unknown_inspection(content))
        if not content:
            return MediaTypeMatch(shown, None, False, takes_anything)
        media = content_type if isinstance(content_type, Unknown) else select_media(content, content_type)
        possible = content if media is None or isinstance(media, Unknown) else (media,)
        json_declared = all(
            is_json_type(media_type_of(candidate.name))
            and self._inspectors.outlines.of(candidate.schema).types
            for candidate in possible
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
        is_unconstrained = is_json_type(media_type) and media.is_unconstrained
        return MediaTypeMatch(shown, media.name, json_declared, inspect, when_empty, media, is_unconstrained)


class UncoveredBody(Struct, frozen=True, gc=False):
    """A body whose path, method, status or media type the contract does not declare."""

    undeclared: Undeclared
    sent: bool | Unknown
    media_type: str | Unknown | None
    presumed: str | None = None
    breaches: tuple[Breach, ...] = ()

    @property
    def facts(self) -> dict[str, Any]:
        return {"undeclared": self.undeclared, "presumed": self.presumed, "presumed_breaches": self.breaches}

    def in_request(self, status: int | Unknown, **where: Any) -> RequestValue:
        return RequestValue(status, "body", "", _no_schema(self.undeclared), **self.facts, **where)

    def in_response(self, status: int, **where: Any) -> ResponseBody:
        of_the_contract = ("declared_types", "matched_type", "json_declared", "breaches", "write_only")
        unknown: Any = dict.fromkeys(
            (*of_the_contract, "extra_properties", "possible_secrets"), _no_schema(self.undeclared)
        )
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
    """Describe a body that no declaration covers, or return `None` if there is no body.

    `meant` parses the declaration that was plainly meant, and `name` is what reports call it.
    """
    if message.has_body is False:
        return None
    body = UncoveredBody(undeclared, message.has_body, shown_media_type(message.content_type))
    if meant is None or message.has_body is not True:
        return body
    parsed = meant.parse(message)
    if parsed.type_match.matched_type is None and (media := _presumed_media(meant, message)):
        parsed = meant.parse(replace(message, content_type=media.name))
    if parsed.type_match.media is None or isinstance(breaches := parsed.inspection.breaches, Unknown):
        return body
    if any(breach.keyword == "syntax" for breach in breaches):  # it may be an error page
        return body
    return replace(body, presumed=name or parsed.type_match.media.name, breaches=breaches)


def _presumed_media(parser: BodyParser, message: Message) -> Media | None:
    """Return the declared media type that a mislabelled body probably has.

    That is one with the same syntax, or else JSON. If several qualify, they must have the same schema.
    """
    declared = () if isinstance(parser.declared, Unknown) else parser.declared
    for syntax in (_syntax(str(message.content_type)), "json"):
        if alike := [media for media in declared if _syntax(media.name) == syntax]:
            written = [media.schema and media.schema.written for media in alike]
            return alike[0] if all(schema == written[0] for schema in written) else None
    return None


def _syntax(content_type: str) -> str:
    """Return the format that a media type names, such as `json` for `application/problem+json`."""
    return media_type_of(content_type).rpartition("/")[2].rpartition("+")[2].removeprefix("x-")
