"""Loads a stored report as a `Shard`, and finds the reports that repeat others."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from msgspec import ValidationError
from msgspec.structs import replace

from wireproof import InputError, Limit, Outcome, Report, load_document
from wireproof_plugins.builtin.merge.migrations import EARLIER_RUN
from wireproof_plugins.lib.base.storage import check_format
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.provenance import ApiProvenance, Provenance

_KEYS_OF_COMPARISONS = "compared", "broke"
"""The reports of `breaking` and `replay` have one of these, and are not about traffic alone."""


@dataclass(frozen=True)
class Shard:
    """A report as it was before `--strict`, a baseline and the gates. Those are for `merge` to apply."""

    file: Path
    report: Report
    coverage: Coverage
    run: Provenance
    runs: frozenset[str]
    """An id for each run that it holds."""
    was_strict: bool

    @classmethod
    def load(cls, file: Path) -> Self:
        document = check_format(load_document(file), Report(coverage={}).format, file)
        try:
            stored = Report.from_json(document)
            coverage = Coverage.of(stored)
            run = Provenance.of(stored) if "run" in stored.details else EARLIER_RUN
        except ValidationError as error:
            raise InputError(f"{file}: not a usable wireproof report ({error})") from None
        if not coverage.exchanges or stored.details.keys() & _KEYS_OF_COMPARISONS:
            raise InputError(f"{file}: only reports on traffic can be merged, such as those of drift")
        if "only" in stored.details:
            raise InputError(f"{file}: --only left findings out of it; --report json=FILE writes them all")
        report = stored.with_outcomes(map(_as_judged, stored.outcomes))
        runs = frozenset(run.merged or [_id_of_run(report, coverage, run)])
        return cls(
            file, report, _not_strict(coverage), run, runs, len(stored.failures) > len(report.failures)
        )

    def provenance_of(self, api: str) -> ApiProvenance:
        return self.run.apis.get(api, ApiProvenance())


def _as_judged(outcome: Outcome) -> Outcome:
    only_warns = outcome.verdict == "FAIL" and (outcome.level == "should" or outcome.reason is not None)
    return replace(outcome, accepted=False, verdict="WARN" if only_warns else outcome.verdict)


def _not_strict(coverage: Coverage) -> Coverage:
    limits = (
        Limit.on_subjects(limit.what, limit.rule, limit.level) if limit.level else limit
        for limit in coverage.limits
    )
    return replace(coverage, limits=tuple(limits))


def _id_of_run(report: Report, coverage: Coverage, run: Provenance) -> str:
    """Two reports are of one run if their calls began at the same times, and each showed the same."""
    shown = sorted((outcome.id, outcome.count, repr(outcome.evidence)) for outcome in report.outcomes)
    counts = coverage.exchanges, coverage.contract, coverage.unclaimed, coverage.gaps
    return sha256(ascii((run.clock, counts, shown)).encode()).hexdigest()[:16]


def without_repeats(shards: Sequence[Shard]) -> tuple[list[Shard], list[Shard]]:
    """Return shards that hold each run once, in a fixed order, and then those that repeat a run."""
    kept, repeats = list[Shard](), list[Shard]()
    holders: dict[str, Shard] = {}
    for shard in sorted(shards, key=lambda shard: (-len(shard.runs), min(shard.runs))):
        if shard.runs <= holders.keys():
            repeats.append(shard)
        elif shared := shard.runs & holders.keys():
            raise InputError(
                f"{shard.file} and {holders[min(shared)].file} share some of their runs, which would be "
                "counted twice; merge the reports that they were made from"
            )
        else:
            kept.append(shard)
            holders |= dict.fromkeys(shard.runs, shard)
    return kept, repeats
