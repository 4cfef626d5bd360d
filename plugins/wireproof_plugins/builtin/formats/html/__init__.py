"""The HTML report: one page that loads nothing, and reads well with scripts off."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from wireproof import Outcome, Report, View, __version__
from wireproof_plugins.builtin.formats.html.coverage_map import CoverageMap
from wireproof_plugins.builtin.formats.html.excerpts import excerpts
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command import wording
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.command.text_report import grouped
from wireproof_plugins.lib.matching.coverage import Coverage

_HERE = Path(__file__).parent
_CARDS_A_KIND = 1_000
_KINDS = {
    "fail": "Failed",
    "warn": "Warnings",
    "info": "Notes",
    "accepted": "Accepted",
    "indeterminate": "Unverified",
}


def render(report: Report, view: View) -> str:
    listed: dict[str, list[Outcome]] = {kind: [] for kind in _KINDS}
    for outcome in report.findings + report.unverified:
        listed["accepted" if outcome.accepted else outcome.verdict.lower()].append(outcome)
    cards = [(kind, outcome) for kind, outcomes in listed.items() for outcome in outcomes[:_CARDS_A_KIND]]
    captures = {seen.source for outcome in report.outcomes for seen in outcome.evidence}
    contracts = Counter(outcome.contract.file for outcome in report.outcomes if outcome.contract)
    coverage = Coverage.of(report)
    page = _page()(
        report=report,
        coverage=coverage,
        gate_result=GateResult.of(report),
        subject=max(contracts, key=contracts.__getitem__, default=report.details.get("target", "")),
        totals={kind: (label, len(listed[kind])) for kind, label in _KINDS.items()},
        cards=cards,
        rules=dict(sorted((outcome.rule, outcome.title) for _, outcome in cards)),
        excerpts=excerpts({outcome.contract for _, outcome in cards if outcome.contract}, captures),
        map=CoverageMap(report, coverage.contract) if coverage.contract else None,
        confirmed=grouped(sorted(report.confirmations, key=lambda each: each.rule), lambda each: each.rule),
    )
    return page + "\n"


@cache
def _page() -> Callable[..., str]:
    """The compiled template, with all that is the same in every report."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    template, style, script = ((_HERE / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    return partial(
        environment.from_string(template).render,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        version=__version__,
        wording=wording,
        counted=counted,
    )


def _shown(value: Any) -> Any:
    """Every value on the page passes through here. Markup, a subclass of `str`, is the page's own."""
    if type(value) is str:
        return visible(value)
    return f"{value:,}" if type(value) is int else value


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
