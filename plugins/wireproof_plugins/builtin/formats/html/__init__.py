"""The HTML report: one page that loads nothing, and reads well with scripts off."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from wireproof import Outcome, Report, View, __version__
from wireproof_plugins.builtin.formats.files import main_contract
from wireproof_plugins.builtin.formats.html.coverage_map import CoverageMap
from wireproof_plugins.builtin.formats.html.excerpts import Line, Quote, excerpts
from wireproof_plugins.builtin.formats.html.groups import LABELS, Group, anchors, groups_of, state_of
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command import wording
from wireproof_plugins.lib.command.causes import Cause, Digest, grouped, item_of, some_places
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.command.wording import narrowing_line
from wireproof_plugins.lib.run.coverage import Coverage

_HERE = Path(__file__).parent
_CAUSES_QUOTED = 1_000


def render(report: Report, view: View) -> str:
    digest, coverage = Digest.of(report), Coverage.of(report)
    groups = groups_of(report, digest)
    listed = [found for group in groups for cause in group.causes for found in cause.outcomes]
    captures = sorted({seen.source for outcome in report.outcomes for seen in outcome.evidence})
    narrowing = narrowing_line(report)
    page = _page()(
        report=report,
        coverage=coverage,
        gate_result=GateResult.of(report),
        narrowing=narrowing,
        subject=main_contract(report) or report.details.get("target") or some_of(captures, 2),
        name_sources=len(captures) > 1,
        groups=groups,
        anchors=anchors(groups),
        totals=Counter(map(state_of, listed)),
        rules=dict(sorted((outcome.rule, outcome.title) for outcome in listed)),
        operations=sorted({each.operation for each in listed} - {""}, key=lambda name: name.split(" ")[::-1]),
        excerpts=_excerpts(groups, captures),
        unreached=digest.unreached,
        # The map of a narrowed report would show operations as clean whose findings are only hidden.
        map=CoverageMap(listed, coverage.contract) if coverage.contract and not narrowing else None,
        confirmed=grouped(sorted(report.confirmations, key=lambda each: each.rule), lambda each: each.rule),
        findings_by_rule=Counter(each.rule for each in report.findings),
        doubts_by_rule=Counter(each.rule for each in report.unverified),
    )
    return page + "\n"


def _excerpts(groups: list[Group], captures: list[str]) -> dict[Cause, list[Line]]:
    """The checks that share a doubt stand all over the contract, so only findings are quoted."""
    causes = [cause for group in groups if group.kind for cause in group.causes]
    quotes = {
        cause: Quote(cause.site, _member(cause.example)) for cause in causes[:_CAUSES_QUOTED] if cause.site
    }
    lines = excerpts(set(quotes.values()), captures)
    return {cause: lines[quote] for cause, quote in quotes.items() if quote in lines}


def _member(found: Outcome) -> str:
    return steps_of(f"/{item_of(found).get('name') or ''}")[0]


@cache
def _page() -> Callable[..., str]:
    """The compiled template, with all that is the same in every report."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    style, script = ((_HERE / f"page.{kind}").read_text("utf-8") for kind in ("css", "js"))
    return partial(
        environment.get_template("page.html").render,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        version=__version__,
        labels=LABELS,
        wording=wording,
        counted=counted,
        some_of=some_of,
        some_places=some_places,
    )


def _shown(value: Any) -> Any:
    """Every value on the page passes through here. Markup, a subclass of `str`, is the page's own."""
    if type(value) is str:
        return visible(value)
    return f"{value:,}" if type(value) is int else value


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
