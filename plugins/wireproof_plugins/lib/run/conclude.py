"""The last stage of a run: judges what needs the whole capture, and gives the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import (
    SPLIT_THE_TRAFFIC,
    Evidence,
    InputError,
    Ledger,
    Level,
    Limit,
    Report,
    Sightings,
    Subject,
    printed,
)
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.run.api_reports import join_apis
from wireproof_plugins.lib.run.coverage import Coverage, ExchangeCounts, Ignored, Unclaimed
from wireproof_plugins.lib.run.limits import TOO_MANY_MALFORMED, TOO_MANY_ORIGINS, TOO_MANY_UNCLAIMED
from wireproof_plugins.lib.run.provenance import (
    CALLBACKS,
    CLOCK_RANGE,
    NOTHING_APPLIES,
    UNSEEN_STATUS,
    ApiProvenance,
    Provenance,
)
from wireproof_plugins.lib.run.setup import Setup, checksum_of
from wireproof_plugins.lib.run.state import PieceRead, State, UnclaimedKey
from wireproof_plugins.lib.schema.nodes import CORRECT_THE_CONTRACT
from wireproof_plugins.lib.traffic.observer import CoverageFacts, Gap, Observer

_OTHER_PACKS = "Choose packs whose rules apply to this traffic. `wireproof packs` lists them"


class Conclusion(NamedTuple):
    """All that a run ends with: its report, and what its collectors gathered."""

    report: Report
    results: list[Any]
    """The result of each collector, in their order. Where several APIs are judged, it is a dict by name."""
    subjects: list[Subject]
    """The subjects that are drawn from the whole capture. No collector sees them."""
    locate: Callable[[int], Evidence]
    """A function that turns a position which a collector kept into evidence."""
    setup: Setup
    """If only one of the named APIs is judged, this is that API's."""


def conclude(setup: Setup, state: State, gaps: Iterable[Gap] = ()) -> Conclusion:
    """Build the report.

    This changes `state`, so do not use it again. `gaps` are those that the caller knows of.
    """
    conclusion = _conclude_apis(setup, state, list(gaps)) if setup.claims else _conclude(setup, state, gaps)
    states, rules = [state, *state.apis.values()], setup.rulebook.rules
    provenance = Provenance(
        apis=Provenance.of(conclusion.report).apis,
        packs=setup.shared(_checksums_of_packs),
        clock=state.clock % CLOCK_RANGE,
        needs_coverage=sorted(rule.id for rule in rules.values() if rule.needs_coverage),
        needs_whole_run=_needs_whole_run(setup, states),
    )
    return conclusion._replace(report=provenance.attached_to(conclusion.report))


def _checksums_of_packs(setup: Setup) -> dict[str, int]:
    return {pack.name: checksum_of(pack) for pack in setup.rulebook.packs}


def _needs_whole_run(setup: Setup, states: list[State]) -> dict[str, Level]:
    """Return the rules whose subjects come from several exchanges, which `merge` cannot judge again."""
    rules = [
        rule for rule in setup.rulebook.rules.values() if rule.grouping or rule.kind == "declared_status"
    ]
    for observer in states[0].observers:
        if type(observer).conclude is not Observer.conclude:
            rules += setup.rules_on(observer)
    levels = {rule.id: rule.level for rule in rules if rule.id != UNSEEN_STATUS}
    if any(own.requested_callbacks.items() or own.unknown_callback_urls for own in states):
        levels[CALLBACKS] = "must"
    return dict(sorted(levels.items()))


def _conclude_apis(setup: Setup, state: State, gaps: list[Gap]) -> Conclusion:
    """Conclude for each named API, and then for what belongs to none, and join the reports."""
    limits, doubted = _settle_guesses(state)
    apis: dict[str, ApiProvenance] = {}
    is_all_read = not (gaps or _gaps_in_captures(state))  # what is missing may be any API's
    unreached = Report(coverage=Coverage(is_all_read, exchanges=ExchangeCounts(0, 0, 0, 0)).to_json())
    reports, reached = {name: unreached for name, api in setup.apis.items() if api.is_judged}, {}
    unclaimed = state.claimed - state.ignored["other_api"]
    for name, own in sorted(state.apis.items()):
        if own.checksums != {setup.apis[name].matcher.contract.checksum()}:
            raise InputError(setup.apis[name].not_the_same)
        conclusion = _conclude(setup.of(name), own, pieces=state.pieces, is_all_read=is_all_read)
        apis |= Provenance.of(conclusion.report).apis
        if own.claimed > own.ignored.total():
            reports[name], reached[name] = conclusion.report, conclusion
        unclaimed -= own.claimed
        state.ignored.update(own.ignored)
        state.unclaimed.merge(own.unclaimed)
    state.ignored["unclaimed"] = max(unclaimed, 0)  # two APIs may both have asked for one callback

    rest = _conclude(setup, state, gaps)
    coverage = Coverage.of(rest.report)
    limits += [TOO_MANY_UNCLAIMED] if state.unclaimed.overflowed else []
    coverage = replace(coverage, limits=(*coverage.limits, *limits), unclaimed=_unclaimed(state, setup))
    report = join_apis(reports, rest.report.with_coverage(coverage))
    for name in reports.keys() & doubted.keys():
        known = apis.get(name, ApiProvenance())
        apis[name] = replace(known, doubted_origins=sorted({*known.doubted_origins, *doubted[name]}))
    report = Provenance(apis=dict(sorted(apis.items()))).attached_to(report)
    if len(reports) == 1:
        return next(iter(reached.values()), rest)._replace(report=report)
    results = [{name: own.results[at] for name, own in reached.items()} for at in range(len(rest.results))]
    return rest._replace(report=report, results=results)


def _settle_guesses(state: State) -> tuple[list[Limit], dict[str, set[str]]]:
    """Give each deferred exchange to the API with the best claim, of those that own its origin.

    Return the limits and, by API, the origins at which it would have been given calls had it owned them.
    """
    doubted: dict[str, set[str]] = {}
    for (origin, ranks), states in sorted(state.if_guessed.kept.items()):
        owners = ([name for name in rank if state.guessed_origins.get((origin, name))] for rank in ranks)
        best = next(filter(None, owners), [])
        for name in () if best else states:
            doubted.setdefault(name, set()).add(origin.removeprefix("//"))
        if len(best) != 1:
            continue
        if own := state.apis.get(best[0]):
            own.merge(states[best[0]])
        else:
            state.ignored["other_api"] += states[best[0]].claimed
            state.unclaimed.merge(states[best[0]].unclaimed)
    proven = [origin for (origin, _), _ in state.guessed_origins.items()]
    dropped = state.if_guessed.least_dropped
    may_be_lost = dropped is not None and max(proven, default="") >= dropped[0]
    is_limited = may_be_lost or (state.guessed_origins.overflowed and state.if_guessed.kept)
    return [TOO_MANY_ORIGINS] if is_limited else [], doubted


def _unclaimed(state: State, setup: Setup) -> list[Unclaimed]:
    counts = Counter[UnclaimedKey]()
    for (origin, prefix, candidates), seen in state.unclaimed.items():
        counts[origin.removeprefix("//"), printed(prefix, setup.may_print), candidates] += seen.count
    return [
        Unclaimed(origin, prefix, count, candidates)
        for (origin, prefix, candidates), count in (+counts).most_common()
    ]


def _conclude(
    setup: Setup,
    state: State,
    gaps: Iterable[Gap] = (),
    pieces: Mapping[int, PieceRead] | None = None,
    *,
    is_all_read: bool = True,
) -> Conclusion:
    """Conclude for one state. That of a named API has no `pieces`, and is told about those of the run."""
    ledger = Ledger(setup.rulebook, state.tally)
    whole: list[tuple[Subject, Sightings]] = []
    limits: list[Limit] = []
    contract, apis = None, {}
    if setup.api:
        from wireproof_plugins.lib.run.conclude_contract import conclude_contract

        contract, statuses, unreadable, limits, apis[setup.api.name] = conclude_contract(
            state, setup.api, setup.may_print, is_shard=setup.inputs.is_shard
        )
        whole += [(status, Sightings()) for status in statuses]
        gaps = [*unreadable, *gaps]
        if setup.rulebook.kinds & LINT_SUBJECTS.keys():
            own_subjects, passed_over = setup.shared(_contract_alone)
            whole += [(subject, Sightings()) for subject in own_subjects]
            gaps += passed_over
    for observer in state.observers:
        for what in observer.capped():
            rules = setup.rules_on(observer)
            limits += [Limit.on_subjects(what, rule.id, rule.level) for rule in rules] or [Limit(what)]
        whole += observer.conclude()
    for subject, seen in whole:
        ledger.record_whole(subject, seen)

    found = _gaps_in_captures(state)
    too_many = dict.fromkeys(limit.what for limit in limits)
    overflows = (Gap(f"room to remember all {what}", "too many", fix=SPLIT_THE_TRAFFIC) for what in too_many)
    found += [(gap, Sightings()) for gap in (*overflows, *gaps)]
    if not found and not setup.claims and ledger.rulebook.rules and ledger.tally().is_empty:
        found.append((Gap(NOTHING_APPLIES, "none", fix=_OTHER_PACKS), Sightings()))
    facts = [(CoverageFacts((gap,), operation=""), seen) for gap, seen in found]
    if not found and is_all_read and not setup.claims:
        facts.append((CoverageFacts((), operation=""), Sightings()))
    for subject, seen in facts:
        whole.append((subject, seen))
        ledger.record_whole(subject, seen)

    if state.malformed.overflowed:
        limits.append(TOO_MANY_MALFORMED)
    ignored = Ignored(**+state.ignored) if state.ignored.total() else None
    coverage = Coverage(
        is_all_read and not found,
        gaps=[gap.wording for gap, _ in found],
        limits=tuple(limits),
        exchanges=_exchange_counts(state),
        contract=contract,
        ignored=ignored,
        passed_over=sorted(state.passed_over),
        excused=dict(sorted(state.excused.items())),
    )
    operations = setup.matcher.contract.operations if setup.matcher else ()
    unread = (operation.unread for operation in operations if operation.is_gap)
    to_mend = next((why for why in unread if why is not None and why.actionable), None)
    locate = state.locator(pieces or state.pieces)
    report = ledger.report(coverage, locate, setup.may_print, to_mend)
    return Conclusion(
        Provenance(apis=apis).attached_to(_with_lines(report, setup)),
        [collector.result() for collector in state.collectors],
        [subject for subject, _ in whole],
        locate,
        setup,
    )


def _contract_alone(setup: Setup) -> tuple[list[Subject], list[Gap]]:
    """Return the subjects that `lint` would judge, and a gap for each operation that gives none."""
    from wireproof_plugins.lib.contract_facts.building import subjects_of, unreadable_operations

    assert setup.matcher
    contract = setup.matcher.contract
    gaps = [
        Gap.of_unknown(f"a readable {name}", why, CORRECT_THE_CONTRACT)
        for name, why in unreadable_operations(contract).items()
    ]
    return list(subjects_of(contract, setup.rulebook)), gaps


def _gaps_in_captures(state: State) -> list[tuple[Gap, Sightings]]:
    sources = {piece.source for piece in state.pieces.values()}
    empty = sources - {piece.source for piece in state.pieces.values() if piece.records}
    return [
        *(
            (Gap.in_capture(name, "a readable entry", why), seen)
            for (name, why), seen in state.malformed.items()
        ),
        *((Gap.in_capture(name, "entries", "none"), Sightings()) for name in sorted(empty)),
        *(
            (Gap.in_capture(name, "requests", "JSON lines with no known field names"), Sightings())
            for name, is_log in sorted(state.passed_over.items())
            if is_log
        ),
    ]


def _exchange_counts(state: State) -> ExchangeCounts:
    refused = state.ignored["refused_by_proxy"]  # they were never written to a capture
    total = (refused + sum(piece.records for piece in state.pieces.values())) or state.claimed
    ignored, malformed = state.ignored.total(), state.malformed_count
    return ExchangeCounts(total, total - ignored - malformed, ignored, malformed)


def _with_lines(report: Report, setup: Setup) -> Report:
    """Add the contract's line numbers. That means reading it again, so confirmations go without."""
    if not (matcher := setup.matcher):
        return report
    placed, findings = matcher.with_lines(report.findings + report.unverified), len(report.findings)
    return replace(report, findings=placed[:findings], unverified=placed[findings:])
