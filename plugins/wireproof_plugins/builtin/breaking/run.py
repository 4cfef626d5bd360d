"""`breaking`, for every door."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from wireproof import Engine, Evidence, InputError, Ledger, Report, Rulebook
from wireproof_plugins.builtin.breaking.occurrences import Cause, causes_of, subjects_of
from wireproof_plugins.builtin.breaking.operations import Changes
from wireproof_plugins.builtin.breaking.subjects import ContractChange, Usage
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.traffic.recorders import Capture


def breaking_rulebook(engine: Engine, packs: Sequence[str | Path] = ()) -> Rulebook:
    return engine.rulebook(packs, ["contract_change"], defaults=["contract-change"])


def judge_change(
    engine: Engine,
    rulebook: Rulebook,
    old: ContractSource,
    new: ContractSource,
    traffic: Sequence[str | Path | Capture] = (),
    servers: Sequence[str] = (),
    **workers: Any,
) -> Report:
    was, now = old.contract(), new.contract()
    changes = Changes(was, now)
    causes = causes_of(occurrences := list(changes))
    drift = Report(coverage={"complete": True})
    locate: Callable[[int], Evidence] = partial(Evidence, "")
    if traffic:
        from wireproof_plugins.builtin.breaking.traffic import weigh

        drift, locate = weigh(engine, causes, changes.pairing, old, new, traffic, servers, **workers)
    ledger = Ledger(rulebook)
    old_sites = old.with_lines(was, {each.first.sites[0] for each in causes})
    new_sites = new.with_lines(now, {each.first.sites[1] for each in causes})
    for cause, subject in zip(causes, subjects_of(causes), strict=True):
        before, after = old_sites[cause.first.sites[0]], new_sites[cause.first.sites[1]]
        subject = replace(subject, site=after, old_file=before.file, old_line=before.line or 1)
        ledger.record_whole(_weighed(subject, cause, drift) if traffic else subject, cause.seen)
    changed = {each.change.operation for each in occurrences}
    if same := tuple(each.name for each in was.operations if each.name not in changed):
        holder = f"{counted(len(same), 'operation')} with no change"
        ledger.record_whole(
            ContractChange(operation="", part="operation", edit="none", holder=holder, operations=same)
        )
    report = ledger.report(drift.coverage | {"exhaustive": True}, locate)
    return report.with_outcomes(report.outcomes + drift.findings)


def _weighed(change: ContractChange, cause: Cause, drift: Report) -> ContractChange:
    usage = Usage(cause.seen.count, Coverage.of(drift).complete and not cause.may_be_met_unseen)
    if usage.calls and change.doubt and change.flow == "sent" and change.part in ("constraint", "format"):
        change = replace(change, narrows=True, doubt=None)  # the calls are the proof
    met = f"; {counted(usage.calls, 'recorded call')}" if usage.calls else ""
    return replace(change, usage=usage, summary=change.summary + met)


def judge_sample(engine: Engine, rulebook: Rulebook, sample: Any) -> Report:
    """The sample has the contracts `old` and `new`, and may have `traffic`: exchanges by name."""
    from wireproof_plugins.lib.traffic.har_writer import har_of

    if not (isinstance(sample, dict) and {"old", "new"} <= sample.keys()):
        raise InputError("a contract-change baseline is a mapping with the contracts 'old' and 'new'")
    with TemporaryDirectory() as folder:
        home, traffic = Path(folder), []
        if isinstance(exchanges := sample.get("traffic"), dict):
            traffic.append(home / "traffic.har")
            traffic[0].write_text(har_of(exchanges.values()), "utf-8")
        old, new = (ContractSource.of_document(sample[name], home, name) for name in ("old", "new"))
        return judge_change(engine, rulebook, old, new, traffic, jobs=1)
