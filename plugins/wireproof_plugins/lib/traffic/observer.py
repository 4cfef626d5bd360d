"""The `Observer` that a plugin extends to draw subjects from traffic, and facts that any capture gives."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import ClassVar, Self

from wireproof import Record, Rulebook, Sightings, Site, Subject, Unknown
from wireproof_plugins.lib.base.migrations import former_reason
from wireproof_plugins.lib.base.names import printable_media_type
from wireproof_plugins.lib.http.exchange import Exchange, media_type_of


class Observer:
    """Draws subjects from exchanges. One instance sees each shard, and they are then merged in any order.

    An observer that remembers nothing needs only `observe`. One that does must pickle, stay bounded (see
    `Capped`), and end with the same state however the traffic was divided.
    """

    takes_any_order: ClassVar[bool] = False
    """If this is true of every observer, a shard's exchanges may be grouped by operation, which is faster."""

    @classmethod
    def for_rules(cls, rulebook: Rulebook) -> Callable[[], "Observer"]:
        """Return the factory of a run's instances. Override it to build only what `rulebook.reads` has."""
        return cls

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        """Return the subjects of one exchange. Positions grow in the order of the input."""
        return ()

    def observe_each(
        self, exchanges: Sequence[Exchange], positions: Sequence[int]
    ) -> list[tuple[Subject, ...]]:
        """Return the subjects of each of a batch of exchanges. Override it only to do that faster."""
        return list(map(tuple, map(self.observe, exchanges, positions)))

    def merge(self, other: Self) -> None:
        """Take in what another instance remembers."""

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        """Return the subjects that need the whole capture, each with the exchanges that show it."""
        return ()

    def capped(self) -> Iterable[str]:
        """Name whatever there was too much of to remember.

        Any answer makes coverage incomplete, and trips the gate if a rule on its subjects can fail.
        """
        return ()


class Gap(Record, frozen=True):
    what: str
    """What should have been readable."""
    problem: str
    """What was found in its place."""
    part: str = ""
    """For a gap in a capture: `what`, without the capture's name."""
    fix: str = ""
    """What to do about it, if recording again would not help."""
    key: str = ""
    """The words that a finding's id is made from, if they are not those of `problem`."""

    @property
    def wording(self) -> str:
        return f"expected {self.what}: {self.problem}"

    @classmethod
    def of_unknown(cls, what: str, reason: str, fix: str, site: Site | None = None) -> Self:
        """Return the gap that an `Unknown` leaves. Its finding keeps its id when the reason is reworded."""
        return cls(what, reason, fix=fix, key=former_reason(reason), site=site)

    @classmethod
    def in_capture(cls, name: str, part: str, problem: str) -> Self:
        return cls(f"{part} in {name}", problem, part)


class CoverageFacts(Subject, frozen=True):
    """How much of the input could be read."""

    gaps: tuple[Gap, ...]
    """Parts of the input that gave no facts."""


@lru_cache(256)
def shown_media_type(content_type: str | Unknown | None) -> str | Unknown | None:
    """Return the printable media type of a Content-Type. One that is absent or unknown stays so."""
    return (
        printable_media_type(media_type_of(content_type)) if isinstance(content_type, str) else content_type
    )
