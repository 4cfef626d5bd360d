"""Phrases that every format shares. They hold outside text, which each format escapes in its own way."""

from collections.abc import Iterator

from wireproof import Outcome, Report
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.gate.result import GateResult
from wireproof_plugins.lib.matching.coverage import Coverage, Totals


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


def scope_line(coverage: Coverage, *, with_operations: bool = True) -> str:
    """How much traffic a run saw; empty for a run on something else."""
    if not (exchanges := coverage.exchanges):
        return ""
    line, contract = counted(exchanges.judged, "exchange"), coverage.contract
    if contract and contract.origins:
        line += f" with {some_of(contract.origins, 3)}"
    left_out = {"ignored": exchanges.ignored, "malformed": exchanges.malformed}
    line += "".join(f", {count:,} {why}" for why, count in left_out.items() if count)
    if contract and with_operations:
        operations = contract.operations
        line += f"; {operations.exercised:,} of {counted(operations.declared, 'operation')} exercised"
    return visible(line)


def caveats(coverage: Coverage) -> Iterator[str]:
    if capped := coverage.capped:
        yield f"Capped, so only some are listed: {', '.join(capped)}"
    if not coverage.complete:
        yield "Coverage is incomplete, so this run cannot PASS."


def silenced_line(coverage: Coverage) -> str:
    count = coverage.silenced
    return f"The config turns off {counted(count, 'finding')}." if count else ""


def stale_title(gate_result: GateResult) -> str:
    entries = counted(len(gate_result.stale), "stale baseline entry", "stale baseline entries")
    return f"{entries}, checked again and no longer found"


def covered(coverage: Coverage) -> Iterator[tuple[str, str, Totals]]:
    """Each kind of thing that a contract declares, what it takes to count, and the totals."""
    if contract := coverage.contract:
        yield "operations", "exercised", contract.operations
        yield "statuses", "observed", contract.statuses
        yield "parameters", "sent", contract.parameters


def coverage_lines(coverage: Coverage) -> Iterator[str]:
    for kind, verb, totals in covered(coverage):
        yield f"{totals.exercised:,} of {totals.declared:,} {kind} {verb}"


def remark_on(outcome: Outcome) -> str:
    if outcome.verdict == "INDETERMINATE":
        return str(outcome.reason)
    note = f" ({outcome.reason})" if outcome.reason else ""
    return f"expected {outcome.expected}, observed {outcome.observed}{note}"
