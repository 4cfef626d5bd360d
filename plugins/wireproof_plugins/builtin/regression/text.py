"""The text reports of `replay`."""

from collections.abc import Iterator
from typing import Any

from wireproof import Report, View
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.command.text_page import TextPage, paragraphs
from wireproof_plugins.lib.run.coverage import Coverage

_FINDINGS_SHOWN = 20


def render_cases(report: Report, view: View) -> str:
    page, total = TextPage(view), len(report.outcomes)
    headline = f"{counted(total, 'case')} replayed, {len(report.findings):,} changed"
    return paragraphs(
        [f"{page.paint(report.verdict, report.verdict)}: {headline}"],
        *map(page.block, grouped(report.findings, lambda found: found.rule)),
        page.confirmations(report.confirmations) if view.verbose else (),
    )


def render_changes(report: Report, view: View) -> str:
    page, lists, coverage = TextPage(view), report.details, Coverage.of(report)
    new = [found for found in report.findings if not found.accepted]
    broken = sum(found.verdict == "FAIL" for found in new)
    counts = [
        f"{len(lists['fixed']):,} fixed",
        f"{broken:,} broken",
        *([counted(len(new) - broken, "new warning")] if len(new) > broken else []),
        f"{len(lists['remaining']):,} remaining",
        f"{len(lists['undecided']):,} undecided",
    ]
    unverified = f"{counted(len(report.unverified), 'check')} cannot be decided from structure alone"
    return paragraphs(
        [", ".join(counts)],
        *map(
            page.block, grouped(new, lambda found: (found.verdict, found.rule, found.contract, found.reason))
        ),
        *(_listed(fate, lists[fate], view) for fate in ("fixed", "remaining", "undecided")),
        page.summary(report.unverified, lambda doubt: str(doubt.reason))
        if view.verbose or not report.unverified
        else [f"{unverified}; --verbose shows all"],
        [visible(f"Incomplete: {gap}") for gap in (*coverage.gaps, *coverage.capped)],
    )


def _listed(fate: str, findings: list[dict[str, Any]], view: View) -> Iterator[str]:
    shown = findings if view.verbose else findings[:_FINDINGS_SHOWN]
    if findings:
        yield fate.capitalize()
    for each in shown:
        place = ", ".join(filter(None, (each["operation"], each.get("about"))))
        words = f"expected {each['expected']}, observed {each['observed']}"
        yield visible(f"  {each['verdict']} {each['rule']} {place}: {words}")
    if len(shown) < len(findings):
        yield f"  and {len(findings) - len(shown):,} more; --verbose shows all"
