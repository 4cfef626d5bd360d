"""The two-stage run: judge each shard alone, then settle what depends on the whole."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from msgspec import Struct

from wireproof.ledger import Ledger, Tally
from wireproof.merging import Mergeable
from wireproof.report import Report
from wireproof.rulebook import Rulebook

Shard = TypeVar("Shard", contravariant=True)
Notes = TypeVar("Notes", bound=Mergeable)


class Survey(Protocol[Shard, Notes]):
    """Turns one kind of input into subjects. To run in other processes it must pickle."""

    @property
    def rulebook(self) -> Rulebook: ...

    def blank_notes(self) -> Notes:
        """The accumulators of a shard that holds nothing."""

    def observe(self, shard: Shard, notes: Notes, ledger: Ledger) -> None:
        """Record the subjects of one shard, and note what the second stage will need."""

    def conclude(self, notes: Notes, ledger: Ledger) -> Report:
        """Record the subjects that the merged notes give, and return `ledger.report(...)`."""


class Partial(Struct, Generic[Notes]):
    tally: Tally
    notes: Notes


Spread: TypeAlias = Callable[[Survey[Any, Any], Iterable[Any]], Iterable[Partial[Any]]]
"""Gives `judge_shard` of every shard, in any order, wherever it chooses to compute them."""


def judge_shard(survey: Survey[Shard, Notes], shard: Shard) -> Partial[Notes]:
    ledger, notes = Ledger(survey.rulebook), survey.blank_notes()
    survey.observe(shard, notes, ledger)
    return Partial(ledger.tally(), notes)


def in_process(survey: Survey[Shard, Notes], shards: Iterable[Shard]) -> Iterable[Partial[Notes]]:
    return (judge_shard(survey, shard) for shard in shards)


def gather(
    survey: Survey[Shard, Notes], shards: Iterable[Shard], spread: Spread = in_process
) -> Partial[Notes]:
    """The first stage: every shard judged, and all merged."""
    whole = Partial(Tally(), survey.blank_notes())
    for partial in spread(survey, shards):
        whole.tally.merge(partial.tally)
        whole.notes.merge(partial.notes)
    return whole


def run(survey: Survey[Shard, Notes], shards: Iterable[Shard], spread: Spread = in_process) -> Report:
    whole = gather(survey, shards, spread)
    return survey.conclude(whole.notes, Ledger(survey.rulebook, whole.tally))
