"""The subjects that any traffic gives, with or without a contract."""

from functools import lru_cache
from typing import Self

from wireproof import Record, Subject, Unknown
from wireproof_plugins.lib.base.names import printable_media_type
from wireproof_plugins.lib.http.exchange import media_type_of


class Gap(Record, frozen=True):
    what: str
    """What should have been readable."""
    problem: str
    """What was found in its place."""
    part: str = ""
    """For a gap in a capture: `what`, without the capture's name."""

    @classmethod
    def in_capture(cls, name: str, part: str, problem: str) -> Self:
        return cls(f"{part} in {name}", problem, part)


class CoverageFacts(Subject, frozen=True):
    """How much of the input could be read."""

    gaps: tuple[Gap, ...]
    """Parts of the input that gave no facts."""


@lru_cache(256)
def shown_media_type(content_type: str | Unknown | None) -> str | Unknown | None:
    return (
        printable_media_type(media_type_of(content_type)) if isinstance(content_type, str) else content_type
    )
