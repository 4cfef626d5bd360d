"""Chooses the declared media type that applies to a message."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.http.syntax import parse_content_type
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.schema.nodes import defect

ANY_TYPE = "*/*"
UNLABELLED = "application/octet-stream"  # RFC 9110, section 8.3
_ONE_MEDIA_TYPE = lazy_pattern(r"\s*(?:\*|[^/,;\s]+/[^/,;\s]+)\s*(?:;|$)")


def parameters_of(content_type: str) -> Mapping[str, str]:
    return parse_content_type(content_type).parameters


def is_xml_type(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml"))


def is_yaml_type(media_type: str) -> bool:
    return media_type.endswith(("/yaml", "/x-yaml", "+yaml", "/yml", "/x-yml"))


def covers(declared: str, media_type: str) -> bool:
    """True if a declared type or range, such as `image/*` or `application/*+json`, includes a media type."""
    pattern = media_type_of(declared)
    return pattern == media_type or ("*" in pattern and fnmatchcase(media_type, pattern))


def malformed_media_type(name: str) -> Unknown | None:
    """Return the defect of a declared name that is not one media type or range, or `None` if it is one."""
    if _ONE_MEDIA_TYPE.match(name):
        return None
    return defect(f"'{name}' is not a media type", f"media-type {name}")


def select_media(content: Sequence[Media], content_type: str | None) -> Media | Unknown | None:
    """Return the most specific declared media type that covers a Content-Type, or `None` if none does."""
    ranked: dict[tuple[int, int, int, int], list[Media]] = {}
    for media in content:
        if rank := _rank(media.name, content_type):
            ranked.setdefault(rank, []).append(media)
    if not ranked:
        return next((why for media in content if (why := malformed_media_type(media.name)) is not None), None)
    best, *rivals = ranked[max(ranked)]
    if any(rival.schema is not best.schema for rival in rivals):
        return Unknown(
            "several declared media types fit equally well",
            cause="several-media-types",
            fix="Declare the exact media type that is sent",
        )
    return best


@lru_cache(1024)
def _rank(declared: str, content_type: str | None) -> tuple[int, int, int, int] | None:
    """Return how specifically a declared media type covers a Content-Type, or `None` if it does not."""
    sent = {name: value.lower() for name, value in parameters_of(content_type or "").items()}
    asked = {name: value.lower() for name, value in parameters_of(declared).items()}
    differing = {name for name in asked.keys() & sent.keys() if asked[name] != sent[name]}
    if not covers(declared, media_type_of(content_type or UNLABELLED)) or differing - {"charset", "boundary"}:
        return None
    pattern, agreeing = media_type_of(declared), len(asked.items() & sent.items())
    return -pattern.count("*"), len(pattern), agreeing, agreeing - len(asked)


def declared_media(body: Body, message: Message) -> Media | None:
    """Return the media type that a contract declares for a message's body, if that is known."""
    if isinstance(body.content, Unknown) or isinstance(message.content_type, Unknown):
        return None
    media = select_media(body.content, message.content_type)
    return media if isinstance(media, Media) else None
