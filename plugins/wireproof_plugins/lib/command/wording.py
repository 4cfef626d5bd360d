"""Phrases that every format shares. They hold outside text, which each format escapes in its own way."""

from collections.abc import Iterator
from typing import Any

from wireproof import Outcome, Report
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.gate.result import GateResult

COVERED = {"operations": "exercised", "statuses": "observed", "parameters": "sent"}
"""The keys of a contract's coverage, and what it takes to count in each."""


def counts_line(report: Report) -> str:
    verdicts = [found.verdict for found in report.findings]
    accepted = sum(found.accepted for found in report.failures)
    counts = [
        f"{verdicts.count('FAIL'):,} failed" + (f" ({accepted:,} accepted)" if accepted else ""),
        counted(verdicts.count("WARN"), "warning"),
        *([counted(verdicts.count("INFO"), "note")] if "INFO" in verdicts else []),
        f"{len(report.unverified):,} unverified",
        f"{len(report.confirmations):,} confirmed",
    ]
    return ", ".join(counts)


def evidence_of(outcome: Outcome, most: int | None = None, *, name_sources: bool = True) -> str:
    shown = outcome.evidence[:most]
    by_source: dict[str, list[str]] = {}
    for seen in shown:
        by_source.setdefault(seen.source, []).append(str(seen.entry))
    noun = "entry" if outcome.count == 1 else "entries"
    listed = "; ".join(
        f"{source} #{', #'.join(entries)}" if name_sources else f"{noun} {', '.join(entries)}"
        for source, entries in by_source.items()
    )
    return listed + (f" and {outcome.count - len(shown):,} more" if 0 < len(shown) < outcome.count else "")


def contract_place(outcome: Outcome) -> str:
    if not (site := outcome.contract):
        return ""
    # In a minified contract everything is on line 1, and only the pointer says where.
    return f"{site.file}:{site.line}" if site.line and site.line > 1 else f"{site.file}#{site.pointer}"


def place_of(outcome: Outcome) -> str:
    return ", ".join(filter(None, (outcome.operation, outcome.about))) or "the run"


def scope_line(coverage: dict[str, Any]) -> str:
    """How much traffic a run saw; empty for a run on something else."""
    if not (exchanges := coverage.get("exchanges")):
        return ""
    line = counted(exchanges["judged"], "exchange")
    if origins := coverage.get("origins"):
        line += f" with {some_of(origins, 3)}"
    line += "".join(f", {exchanges[key]:,} {key}" for key in ("ignored", "malformed") if exchanges[key])
    if operations := coverage.get("operations"):
        line += f"; {operations['exercised']:,} of {counted(operations['declared'], 'operation')} exercised"
    return visible(line)


def caveats(coverage: dict[str, Any]) -> Iterator[str]:
    if capped := coverage.get("capped"):
        yield f"Capped, so only some are listed: {', '.join(capped)}"
    if not coverage["complete"]:
        yield "Coverage is incomplete, so this run cannot PASS."


def silenced_line(coverage: dict[str, Any]) -> str:
    count = coverage.get("silenced")
    return f"The config turns off {counted(count, 'finding')}." if count else ""


def stale_title(gate_result: GateResult) -> str:
    entries = counted(len(gate_result.stale), "stale baseline entry", "stale baseline entries")
    return f"{entries}, checked again and no longer found"


def coverage_lines(coverage: dict[str, Any]) -> Iterator[str]:
    """The totals of a contract's coverage; nothing for a run without a contract."""
    for kind, verb in COVERED.items():
        if totals := coverage.get(kind):
            yield f"{totals['exercised']:,} of {totals['declared']:,} {kind} {verb}"


def remark_on(outcome: Outcome) -> str:
    if outcome.verdict == "INDETERMINATE":
        return str(outcome.reason)
    note = f" ({outcome.reason})" if outcome.reason else ""
    return f"expected {outcome.expected}, observed {outcome.observed}{note}"
