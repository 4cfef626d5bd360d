"""The subjects of a body that no declaration covers, and how it fares under the one that is plainly meant."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.matching.content import ContentFacts
from wireproof_plugins.lib.matching.subjects import RequestValue, ResponseBody, Undeclared
from wireproof_plugins.lib.openapi.model import Media
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.traffic.subjects import shown_media_type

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
        unknown: Any = dict.fromkeys((*of_the_contract, "unlisted", "extra_properties"), _NO_DECLARATION)
        return ResponseBody(
            status=status,
            matched_status=str(status),
            sent=self.sent,
            media_type=self.media_type,
            **unknown | self.facts | where,
        )


def uncovered_body(
    undeclared: Undeclared, message: Message, meant: ContentFacts | None = None, name: str = ""
) -> UncoveredBody | None:
    """`None` if there is no body. `name` is that of the declaration whose content is `meant`."""
    if message.has_body is False:
        return None
    body = UncoveredBody(undeclared, message.has_body, shown_media_type(message.content_type))
    if meant is None or message.has_body is not True:
        return body
    reading = meant.read(message)
    if reading.label.matched_type is None and (media := _media_meant(meant, message)):
        reading = meant.read(replace(message, content_type=media.name))
    if reading.label.media is None or isinstance(breaches := reading.found.breaches, Unknown):
        return body
    if any(each.keyword == "syntax" for each in breaches):  # so it is something else, such as an error page
        return body
    return replace(body, presumed=name or reading.label.media.name, breaches=breaches)


def _media_meant(content: ContentFacts, message: Message) -> Media | None:
    """Those of the same syntax, or else JSON, which is what most mislabelled bodies are; if they agree."""
    declared = () if isinstance(content.declared, Unknown) else content.declared
    for syntax in (_syntax(str(message.content_type)), "json"):
        if alike := [media for media in declared if _syntax(media.name) == syntax]:
            written = [media.schema and media.schema.written for media in alike]
            return alike[0] if all(each == written[0] for each in written) else None
    return None


def _syntax(content_type: str) -> str:
    return media_type_of(content_type).rpartition("/")[2].rpartition("+")[2].removeprefix("x-")
