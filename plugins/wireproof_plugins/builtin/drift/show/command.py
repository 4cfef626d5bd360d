"""Defines `wireproof show`, which judges the traffic again to find a finding and prints the exchange behind
it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from wireproof import Engine, Evidence, InputError, Outcome, Pack, Rule, Rulebook, View
from wireproof_plugins.builtin.drift.show.marks import mark_of
from wireproof_plugins.builtin.drift.show.masks import Masks, NoMasks
from wireproof_plugins.builtin.drift.show.page import exchange_text
from wireproof_plugins.builtin.drift.show.secrets import scheme_keys
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.base.vocabulary import API_WORDS
from wireproof_plugins.lib.command.causes import causes_of
from wireproof_plugins.lib.command.inputs import (
    given_overlays,
    optional_contract_before_traffic,
    server_option,
    takes_apis,
    traffic_argument,
    webhook_option,
    with_overlays,
    worker_options,
)
from wireproof_plugins.lib.command.options import CONFIG, FILE, config_option, options, pack_option
from wireproof_plugins.lib.command.output import emit, wants_colour
from wireproof_plugins.lib.command.revisions import ContractVersions, versions_since
from wireproof_plugins.lib.command.text_report import TextPage, clipped, paragraphs
from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.api import Api, Contracts
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import AUDIT_PACKS, DRIFT_PACKS, Inputs, Setup
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import rereadable

_CHANGE = "contract_change"
_EXAMPLE = "RS-005-6c5ff5739684"


class RereadableTraffic:
    """Captures that can be read several times. What comes through a pipe is held in memory."""

    def __init__(self, inputs: Inputs) -> None:
        self.pieces = rereadable(inputs.open_traffic())
        self.sources = list(dict.fromkeys(piece.source for piece in self.pieces()))

    def _records(self, source: str) -> Iterator[Exchange | Malformed]:
        return (record for piece in self.pieces() if piece.source == source for record in piece.records())

    def learn_secrets(self, masks: Masks, source: str) -> None:
        """Give `masks` every request of a capture, to learn their secrets."""
        for record in self._records(source):
            if isinstance(record, Exchange):
                masks.learn(record)

    def record(self, wanted: Evidence) -> Exchange | Malformed:
        found = next(islice(self._records(wanted.source), wanted.entry, None), None)
        if found is None:
            held = counted(sum(1 for _ in self._records(wanted.source)), "entry", "entries")
            raise InputError(
                f"{wanted.source} has {held}, counted from 0, so there is no entry {wanted.entry}"
            )
        return found


class JudgedTraffic:
    """One run over the traffic, and its report."""

    def __init__(self, inputs: Inputs, traffic: RereadableTraffic) -> None:
        self._run = LiveRun(Setup(inputs))
        self._run.read(traffic.pieces(), jobs=inputs.jobs, cluster=inputs.cluster)
        self.rules = self._run.setup.rulebook.rules
        self.report = self._run.report()

    def named(self, name: str) -> list[Outcome]:
        """Return the outcome with this id, or else the outcomes of the cause with this id."""
        outcomes = self.report.outcomes
        own = [outcome for outcome in outcomes if name == outcome.id or name in outcome.former_ids]
        return own or [outcome for outcome in outcomes if outcome.cause == name]

    def api_of(self, record: Exchange | Malformed, outcomes: Sequence[Outcome]) -> Api | None:
        """Return the API that an entry with these outcomes belongs to, if it is known."""
        setup = self._run.setup
        if name := next((outcome.api for outcome in outcomes if outcome.api), None):
            return setup.apis[name]
        return setup.for_exchange(record).api if isinstance(record, Exchange) else None

    def outcomes_of_entry(self, seen: Evidence, record: Exchange | Malformed) -> list[Outcome]:
        """Return the findings and undecided checks of one entry.

        A report lists only the first few entries of each outcome, so the entry is judged again.
        """
        again = {outcome.id for outcome in self._run.feed(record)}
        outcomes = self.report.findings + self.report.unverified
        return [
            outcome
            for outcome in outcomes
            if outcome.id in again or any(is_same_entry(seen, listed) for listed in outcome.evidence)
        ]


def compared_versions(
    contract: object,
    traffic: Sequence[str],
    servers: Sequence[str],
    base: str | None,
    old_overlays: Sequence[Path],
) -> tuple[tuple[ContractVersions, ...], Sequence[str]]:
    """Read the arguments as `breaking` does, and return the contracts that it compares, and the traffic.

    Without `base`, NEW stands first among the `traffic`, and `--overlay` is for that.
    """
    context = click.get_current_context()
    overlays = given_overlays(context)
    if base:
        if overlays or old_overlays:
            raise click.UsageError("with --base, overlays come from the config")
        return tuple(versions_since(context.meta[CONFIG], base, servers)), traffic
    if not isinstance(contract, str) or len(traffic) < 2:
        raise InputError("this id is from `breaking`, so give OLD, NEW and TRAFFIC, or --base and TRAFFIC")
    old, new = (
        ContractSource.of(with_overlays(context, name, files) if files else name)
        for name, files in ((str(contract), old_overlays), (str(traffic[0]), overlays))
    )
    return (ContractVersions("", old, new, servers),), traffic[1:]


def is_same_entry(one: Evidence, other: Evidence) -> bool:
    return (one.source, one.entry) == (other.source, other.entry)


def possible_runs(name: str, inputs: Inputs, packs: Sequence[str]) -> Iterator[Inputs]:
    """Yield the inputs of each run that may have given this id.

    `audit` has no contract, so it names operations differently and gives other ids.
    """
    pack, rule = _rule_of(inputs.engine, name, packs)
    if rule.kind not in (*CONTRACT_SUBJECTS, *traffic_kinds(inputs.engine)):
        raise InputError(f"{rule.id} does not check traffic, so there is no call to show")
    if rule.kind in CONTRACT_SUBJECTS and not inputs.apis:
        raise InputError(f"{rule.id} needs the contract: give it before the traffic")
    inputs = replace(inputs, packs=[f"{pack.folder}:partial"])
    if inputs.apis:
        yield inputs
    if rule.kind not in CONTRACT_SUBJECTS:
        yield replace(inputs, apis=())


def _rule_of(engine: Engine, name: str, packs: Sequence[str]) -> tuple[Pack, Rule]:
    rule_id, known = name.rpartition("-")[0], set[str]()
    for pack in chain(engine.rulebook(packs).packs, _installed_packs(engine)):
        for rule in pack.rules:
            if rule.id == rule_id:
                return pack, rule
            known.add(rule.id)
    if name.upper() in known:
        raise InputError(f"{name} is a rule; --id takes what a report prints in brackets, such as {_EXAMPLE}")
    if rule_id:
        raise InputError(f"no installed rule is named '{rule_id}'; name its pack with --pack")
    raise InputError(f"'{name}' is not an id; a report prints ids in brackets, such as {_EXAMPLE}")


def _installed_packs(engine: Engine) -> Iterator[Pack]:
    """Load the installed packs one at a time, the usual ones first, and skip any that is broken."""
    for name in sorted(engine.packs, key=lambda name: name not in (*DRIFT_PACKS, *AUDIT_PACKS)):
        with suppress(InputError):
            yield engine.pack(name)


_FINDINGS_SHOWN, _PLACES_SHOWN = 10, 3


@click.command("show")
@options(optional_contract_before_traffic, traffic_argument)
@click.option("--id", "name", metavar="ID", help="The id that a report prints in brackets.")
@click.option(
    "--entry", type=click.IntRange(0), metavar="N", help="A call's position in TRAFFIC, counted from 0."
)
@click.option("-v", "--verbose", is_flag=True, help="Print whole bodies. Secrets stay masked.")
@click.option("--unmask", is_flag=True, help="Print credentials, tokens and card numbers too.")
@click.option("--base", metavar="REVISION", help="The --base that you gave to `breaking`.")
@click.option(
    "--old-overlay",
    type=FILE,
    multiple=True,
    metavar="FILE",
    help="An --old-overlay that you gave to `breaking`.",
)
@options(server_option, webhook_option, pack_option, worker_options, config_option)
@takes_apis
@click.pass_obj
def show_command(
    engine: Engine,
    /,
    contract: Contracts | None,
    traffic: tuple[str, ...],
    name: str | None,
    entry: int | None,
    verbose: bool,
    unmask: bool,
    base: str | None,
    old_overlay: tuple[Path, ...],
    packs: tuple[str, ...],
    **choices: Any,
) -> None:
    """Print the request and response behind an id in a report.

    Give the CONTRACT and TRAFFIC that the report came from. For an id from `audit`, leave out CONTRACT. For
    an id from `breaking`, give the arguments that you gave to `breaking`. This prints values from the
    traffic, with secrets masked.
    """
    if name is None and entry is None:
        raise click.UsageError("say what to show, with --id or --entry")
    name, changes = name and name.strip("[]"), None
    if name and (found := _rule_of(engine, name, packs))[1].kind == _CHANGE:
        pairs, calls = compared_versions(contract, traffic, choices["servers"], base, old_overlay)
        rulebook = engine.rulebook([f"{found[0].folder}:partial"])
        job = {"pairs": pairs, "traffic": calls}
        changes = engine.pipelines["contract-change"](engine, rulebook, job), rulebook.rules
        inputs = Inputs(engine, [pair.old_api for pair in pairs], calls, packs=Rulebook([]))
    elif base or old_overlay:
        raise click.UsageError("--base and --old-overlay are for the --id of a change that `breaking` found")
    else:
        inputs = Inputs.of(engine, contract, traffic, packs=packs, **choices)
    if inputs.api:  # Load the contract before the traffic, so that swapped arguments get a clear error.
        _ = inputs.api.matcher
    captures = RereadableTraffic(inputs)
    named: list[Outcome]
    if name is None:
        judged, named = JudgedTraffic(inputs, captures), []
    elif changes:
        judged = JudgedTraffic(inputs, captures)
        judged.report, judged.rules = changes
        judged, named = _first_run_with(name, [judged])
    else:
        runs = (JudgedTraffic(possible, captures) for possible in possible_runs(name, inputs, packs))
        judged, named = _first_run_with(name, runs)
    view = View(verbose=verbose, colour=wants_colour(None))
    page = TextPage(view, name_sources=len(captures.sources) > 1)
    most = None if verbose else _PLACES_SHOWN
    if not (seen := _entry_to_show(named, entry, captures.sources)):
        emit(paragraphs(page.block(named, most), ["No single exchange is behind it."]))
        return

    record = captures.record(seen)
    here = judged.outcomes_of_entry(seen, record)
    api = judged.api_of(record, here) or inputs.api
    matcher = api.matcher if api else None
    # A gateway passes credentials on, so a name that holds one in any API may hold one here.
    keys = [key for own in inputs.apis for key in scheme_keys(own.matcher.contract)]
    masks = (NoMasks if unmask else Masks)(matcher.contract.vocabulary if matcher else API_WORDS, keys)
    captures.learn_secrets(masks, seen.source)
    if named:
        here = [
            outcome
            for outcome in named
            if outcome in here or any(is_same_entry(seen, listed) for listed in outcome.evidence)
        ]
        if not here:
            raise InputError(f"entry {seen.entry} does not show {name}")
    if isinstance(record, Malformed):
        body: Iterable[str] = [visible(f"  (it cannot be read: {record.problem})")]
    else:
        rules = judged.rules
        marks = (
            mark_of(outcome, rules[outcome.rule].kind)
            for outcome in here
            if outcome in judged.report.findings
        )
        placement = matcher.place(record) if matcher and record.origin is not None else Placement(record)
        body = exchange_text(placement, matcher, list(filter(None, marks)), masks, view)
    findings = (
        page.block(list(dict.fromkeys((*here, *named))), most) if named else _finding_lines(here, page, view)
    )
    emit(paragraphs(findings, [visible(f"Entry {seen.entry} of {seen.source}"), *body]))


def _first_run_with(name: str, runs: Iterable[JudgedTraffic]) -> tuple[JudgedTraffic, list[Outcome]]:
    for judged in runs:
        if named := judged.named(name):
            return judged, named
    raise InputError(f"{name} was not found; give the same contract, traffic and --server as for its report")


def _entry_to_show(named: Sequence[Outcome], entry: int | None, sources: Sequence[str]) -> Evidence | None:
    """Return the entry that was asked for, or else the first that shows the finding."""
    listed = [seen for outcome in named for seen in outcome.evidence]
    if entry is None:
        return min(listed, key=lambda seen: (sources.index(seen.source), seen.entry), default=None)
    holders = list(dict.fromkeys(seen.source for seen in listed if seen.entry == entry)) or sources
    if len(holders) > 1:
        raise InputError(
            f"each file numbers its own entries, so --entry needs just one of {some_of(holders, 3)}"
        )
    return Evidence(holders[0], entry)


def _finding_lines(outcomes: Sequence[Outcome], page: TextPage, view: View) -> Iterator[str]:
    """Yield one line for each cause that an exchange shows."""
    for cause in (causes := causes_of(outcomes))[: None if view.verbose else _FINDINGS_SHOWN]:
        found = cause.example
        statement = f"{cause.name}: {found.reason}" if found.verdict == "INDETERMINATE" else cause.statement
        yield f"{page.paint(found.verdict, found.verdict)} {clipped(statement)} [{found.id}]"
    if not causes:
        yield "No finding"
    elif len(causes) > _FINDINGS_SHOWN and not view.verbose:
        yield f"and {len(causes) - _FINDINGS_SHOWN:,} more; --verbose shows all"
