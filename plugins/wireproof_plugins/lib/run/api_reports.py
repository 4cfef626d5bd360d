"""Joins the reports of named APIs into one report, and takes such a report apart again."""

from collections.abc import Mapping

from msgspec.structs import replace

from wireproof import Outcome, Report
from wireproof_plugins.lib.run.coverage import Coverage, join_coverage


def join_apis(reports: Mapping[str, Report], rest: Report | None = None) -> Report:
    """Return one report on several APIs. That of a lone contract, which has no name, is returned as it is.

    `rest` holds what belongs to no one API, such as unreadable entries and the counts of the whole traffic.
    """
    if list(reports) == [""]:
        return reports[""]
    apis = {name: Coverage.of(reports[name]) for name in sorted(reports)}
    own = (
        Coverage.of(rest) if rest else Coverage(True, exhaustive=all(api.exhaustive for api in apis.values()))
    )
    # `own` already counts the exchanges of every API.
    uncounted = (
        replace(api, gaps=[f"{name}: {gap}" for gap in api.gaps], exchanges=None, ignored=None)
        for name, api in apis.items()
    )
    coverage = replace(join_coverage(own, *uncounted), apis=apis)
    parts = {"": rest, **reports} if rest else reports
    packs = tuple(sorted({pack for report in parts.values() for pack in report.packs}))
    versions = dict(sorted(pair for report in parts.values() for pair in report.pack_versions.items()))
    return Report(packs=packs, pack_versions=versions, coverage=coverage.to_json()).with_outcomes(
        outcome.in_api(name) for name, report in parts.items() for outcome in report.outcomes
    )


def split_apis(report: Report) -> dict[str, Report]:
    """Return each API's part of a report, by name. A lone contract's report is one part, under ""."""
    if "apis" not in report.coverage:
        return {"": report}
    whole = Coverage.of(report)
    outcomes: dict[str, list[Outcome]] = {}
    for outcome in report.outcomes:
        outcomes.setdefault(outcome.api, []).append(outcome)
    # Findings are turned off after the join, so any API's may be among them.
    coverages = {name: replace(own, silenced=whole.silenced) for name, own in whole.apis.items()}
    return {
        name: replace(report, coverage=coverage.to_json()).with_outcomes(outcomes.get(name, ()))
        for name, coverage in coverages.items()
    }
