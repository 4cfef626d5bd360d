"""What a report on traffic says of the run that made it, so that `merge` can join it with others.

It holds names from the contract and the rules, origins and checksums. It holds no value from the traffic.
"""

from typing import Self

from msgspec import Struct, convert, to_builtins

from wireproof import Level, Outcome, Report
from wireproof_plugins.lib.run.coverage import OperationUse

CLOCK_RANGE = 1 << 48
CALLBACKS = "callbacks"
"""A name listed with the rules that need the whole run, since a callback and its request are two calls."""
UNSEEN_STATUS, GAPS = "RS-001", "COV-001"
"""The rules that judge the coverage itself. `merge` knows how their outcomes combine."""
NOTHING_APPLIES = "an exchange that a selected rule applies to"
"""The `expected` text of the gap that a run has if it gave no outcome at all."""


class ApiProvenance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The contract of one API, and what more traffic could change about the calls to it."""

    contract: int | None = None
    """A checksum of the contract's files. It is `None` if they were not read."""
    presumed_origins: list[str] = []
    """The origins that were taken for the API's only for want of any better evidence."""
    doubted_origins: list[str] = []
    """The origins whose calls would have been judged, had another call shown them to be the API's."""
    unanswered: list[OperationUse] = []
    """The operations that were called and never answered, which coverage does not list."""


class Provenance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one run was judged by. It is stored in the report under the key `run`."""

    apis: dict[str, ApiProvenance] = {}
    """The provenance of each API, by its name. That of a lone contract is under ""."""
    packs: dict[str, int] = {}
    """A checksum of each pack's rules and params."""
    clock: int = 0
    """A sum of checksums of the times at which calls began. It tells apart runs that found the same."""
    needs_coverage: list[str] = []
    """The rules whose findings are undecided if coverage is incomplete."""
    needs_whole_run: dict[str, Level] = {}
    """The rules that compare exchanges with each other, at the strictest level that each has."""
    levels: dict[str, int] = {}
    """A checksum of the config's setting for each rule that was given a level."""
    silenced: dict[str, str] = {}
    """The `key_of` each finding that the config turned off, with its `unseen_status`."""
    merged: list[str] = []
    """In a report that `merge` made, an id for each run in it."""

    @classmethod
    def of(cls, report: Report) -> Self:
        return convert(report.details.get("run", {}), cls)

    def attached_to(self, report: Report) -> Report:
        return report.with_details(run=to_builtins(self))


def key_of(found: Outcome) -> str:
    """Return a finding's id without the name of its rule."""
    return found.id.rpartition("-")[2]


def unseen_status(found: Outcome) -> str:
    """Name the status that a finding says was never observed. For any other finding, return ""."""
    if found.rule != UNSEEN_STATUS:
        return ""
    return f"{found.api} {found.operation}: {found.facts.get('status')}".lstrip()
