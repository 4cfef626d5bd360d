"""Judges a change of contract, for the command, the agent tool and the mutation harness."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from wireproof import BaseCoverage, Engine, Evidence, InputError, Ledger, Report, Rulebook, Unknown
from wireproof_plugins.builtin.breaking.lifecycle import Lifecycles
from wireproof_plugins.builtin.breaking.occurrences import EditGroup, Occurrence, group_by_edit, subjects_of
from wireproof_plugins.builtin.breaking.operations import Changes
from wireproof_plugins.builtin.breaking.subjects import ContractChange, Usage
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.openapi.contract import Contract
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
    callers: Mapping[str, Sequence[Evidence]] | None = None,
    **workers: Any,
) -> Report:
    """Judge every change from `old` to `new`. With `traffic`, each also counts the calls that it affects.

    `callers` are the calls of each operation. They become the evidence of its changes, and soften none.
    """
    was, now = old.contract(), new.contract()
    changes = Changes(was, now)
    groups = group_by_edit(occurrences := list(changes))
    drift = Report(coverage={"complete": True})
    locate: Callable[[int], Evidence] = partial(Evidence, "")
    if traffic:
        from wireproof_plugins.builtin.breaking.traffic import count_affected_calls

        drift, locate = count_affected_calls(
            engine, groups, changes.pairing, old, new, traffic, servers, **workers
        )
    elif callers:
        locate = _cite_callers(groups, callers)
    ledger, lifecycles = Ledger(rulebook), Lifecycles(was)
    old_sites = old.with_lines(was, {group.first.sites[0] for group in groups})
    new_sites = new.with_lines(now, {group.first.new_site for group in groups})
    for group, subject in zip(groups, subjects_of(groups), strict=True):
        before, after = old_sites[group.first.sites[0]], new_sites[group.first.new_site]
        subject = replace(
            subject, site=after, old_file=before.file, old_pointer=before.pointer, old_line=before.line or 1
        )
        subject = replace(subject, **lifecycles.facts(group))
        subject = _with_usage(subject, group, drift) if traffic else subject
        ledger.record_whole(
            _as_undecided(subject, group.first, was, now) if subject.doubt else subject, group.seen
        )
    compared = {"old": old.prefix + was.site.file, "new": new.prefix + now.site.file}
    changed = {occurrence.operation for occurrence in occurrences}
    if same := tuple(operation.name for operation in was.operations if operation.name not in changed):
        holder = f"{counted(len(same), 'operation')} with no change"
        ledger.record_whole(
            ContractChange(
                operation="",
                part="operation",
                edit="none",
                holder=holder,
                operations=same,
                old_file=compared["old"],
            )
        )
    report = ledger.report(replace(BaseCoverage.of(drift), exhaustive=True), locate)
    names = [operation.name for operation in was.operations]
    return report.with_outcomes(report.outcomes + drift.findings).with_details(
        compared=compared | {"operations": names}
    )


def _as_undecided(change: ContractChange, occurrence: Occurrence, *contracts: Contract) -> ContractChange:
    """Give an undecided change its `Unknown`. Its id hashes both texts, so it names this edit alone."""
    cause = change.key
    if not occurrence.is_unchanged:
        nodes = (contract.node_at(site) for contract, site in zip(contracts, occurrence.sites, strict=True))
        cause += canonical_json([node and node.value for node in nodes])
    reason = f"{change.place} {change.summary}: {change.doubt}"
    fix = "Compare the two versions yourself. If the reason is a mistake in a contract, correct that first"
    unknown = Unknown(reason, cause=cause, fix=fix, actionable=not occurrence.is_unchanged)
    return replace(change, counterexample=unknown)


def _cite_callers(
    groups: Sequence[EditGroup], callers: Mapping[str, Sequence[Evidence]]
) -> Callable[[int], Evidence]:
    """Add to each group the calls of the operations that it reaches. Return a function that locates one."""
    for group in groups:
        for operation in {occurrence.operation for occurrence in group.occurrences}:
            for call in callers.get(operation, ()):
                group.seen.add(call.entry)
    return {call.entry: call for calls in callers.values() for call in calls}.__getitem__


def _with_usage(change: ContractChange, group: EditGroup, drift: Report) -> ContractChange:
    """Add to a change what the recorded calls show of it."""
    usage = Usage(group.seen.count, Coverage.of(drift).complete and not group.may_affect_unseen)
    if usage.calls and change.doubt and change.flow == "sent" and change.part in ("constraint", "format"):
        change = replace(change, counterexample="a recorded call", narrows=True, doubt=None)
    met = f"; {counted(usage.calls, 'recorded call')}" if usage.calls else ""
    return replace(change, usage=usage, summary=change.summary + met)


def judge_sample(engine: Engine, rulebook: Rulebook, sample: Any) -> Report:
    """Judge a pack's sample: the contracts `old` and `new`, and perhaps exchanges under `traffic`.

    The pytest plugin gives each contract as a `ContractSource`, with the `callers` of `judge_change`.
    """
    from wireproof_plugins.lib.traffic.har_writer import har_of

    if not (isinstance(sample, dict) and {"old", "new"} <= sample.keys()):
        raise InputError("a contract-change sample is a mapping with the contracts 'old' and 'new'")
    if isinstance(sample["old"], ContractSource):
        return judge_change(engine, rulebook, **sample)
    with TemporaryDirectory() as folder:
        home, traffic = Path(folder), []
        if isinstance(exchanges := sample.get("traffic"), dict):
            traffic.append(home / "traffic.har")
            traffic[0].write_text(har_of(exchanges.values()), "utf-8")
        old, new = (ContractSource.of_document(sample[name], home, name) for name in ("old", "new"))
        return judge_change(engine, rulebook, old, new, traffic, jobs=1)
