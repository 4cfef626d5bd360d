"""Judges a suite's recorded structure against a contract, by feeding it to a live run."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Report, Subject, Unknown
from wireproof_plugins.builtin.regression.paths import PathShapes, standing_in
from wireproof_plugins.builtin.regression.readings import SketchReader
from wireproof_plugins.builtin.regression.suite import CALLBACKS, CALLS, Call, Suite
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.http.exchange import NO_RESPONSE, Exchange
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.matching.unplaced import bare_request
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup
from wireproof_plugins.lib.traffic.subjects import Gap

_AMBIGUOUS = Unknown(
    "which path it calls depends on a segment that the suite does not keep", cause="ambiguous"
)


class Replayed(NamedTuple):
    report: Report
    subjects: list[set[Subject]]
    """For each call."""


def replay_calls(inputs: Inputs, suite: Suite, name: str) -> Replayed:
    """`name` is the suite's, for evidence."""
    assert inputs.api
    run, matcher = LiveRun(Setup(inputs, observers=())), inputs.api.matcher  # observers need values
    paths = PathShapes(matcher)
    subjects: list[set[Subject]] = [set() for _ in suite.calls]
    for entry, call in enumerate(suite.calls):
        rivals = sorted({*paths.rivals(call.method, call.origin, call.path)} - {*call.ruled_out})
        for reader in _readers(call, matcher):
            placement = matcher.place(exchange := _without_values(call, reader), reader)
            if rivals and placement.subjects:
                run.add_gap(Gap(f"one path for {call.method} {call.path}", f"it may be {rivals[0]}"))
                unplaced = bare_request(
                    exchange, _AMBIGUOUS, matcher.contract.site, reader.is_preflight(exchange)
                )
                placement.subjects = (replace(unplaced, path_declared=_AMBIGUOUS),)
            subjects[entry].update(placement.subjects)
            run.add(placement, name, entry)
    if not suite.calls:
        run.add_gap(Gap.in_capture(name, "entries", "none"))
    if not suite.complete or CALLS in suite.capped:
        run.add_gap(Gap("a suite with all of the capture", "one with gaps"))
    report = run.report()
    if (exchanges := Coverage.of(report).exchanges) and exchanges.ignored:
        run.add_gap(Gap("every recorded call under a server of the contract", "some are not"))
        report = run.report()
    left_out = [CALLBACKS] if CALLBACKS in suite.capped else []
    if sampled := sum(call.sampled for call in suite.calls):
        left_out.append(f"the shapes of {counted(sampled, 'call')}")
    if left_out:
        # This is no gap for the rules: whatever is absent from a kept shape was absent from its exchange.
        capped = [*Coverage.of(report).capped, *left_out]
        report = replace(report, coverage=report.coverage | {"complete": False, "capped": capped})
        report = report.with_outcomes(replace(each, authority="partial") for each in report.outcomes)
    return Replayed(report, subjects)


def _without_values(call: Call, reader: SketchReader) -> Exchange:
    status = NO_RESPONSE if call.status is None else call.status
    request, response = reader.messages()
    return Exchange(call.method, call.origin, standing_in(call.path), "", request, status, response)


def _readers(call: Call, matcher: Matcher) -> Iterator[SketchReader]:
    # No rule on a contract looks at a request and its response together, so any pairing will do.
    turns = range(max(len(call.requests), len(call.responses)))
    for _, request, response in zip(turns, cycle(call.requests), cycle(call.responses)):
        yield SketchReader(matcher, request, response)
