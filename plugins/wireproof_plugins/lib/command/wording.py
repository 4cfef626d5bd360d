"""Phrases that every format shares. They hold outside text, which each format escapes in its own way."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from wireproof import Evidence, Outcome, Report, View
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.causes import causes_of, grouped, is_coverage
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.coverage import ContractCoverage, Coverage, Totals

_COMMAND_LINE = View()
_NO_FILE = "no-file"


def counts_line(report: Report) -> str:
    """Count the outcomes by verdict.

    Findings that only measure coverage are left to the lines on coverage.
    """
    findings = [found for found in report.findings if not is_coverage(found)]
    failures, warnings, notes = (
        [found for found in findings if found.verdict == verdict] for verdict in ("FAIL", "WARN", "INFO")
    )
    accepted_checks = sum(check.accepted for check in report.unverified)
    counts = [
        f"{len(failures):,} failed{_breakdown(failures, sum(found.accepted for found in failures))}",
        counted(len(warnings), "warning") + _breakdown(warnings),
        *([f"{len(notes):,} info{_breakdown(notes)}"] if notes else []),
        f"{len(report.unverified):,} indeterminate{_breakdown((), accepted_checks)}",
        f"{len(report.confirmations):,} passed",
    ]
    unreached = some_of(Coverage.of(report).unreached, 3) if "apis" in report.coverage else ""
    return ", ".join(counts) + (f"; no traffic reached {visible(unreached)}" if unreached else "")


def _breakdown(findings: Sequence[Outcome], accepted: int = 0) -> str:
    parts = [counted(len(causes_of(findings)), "cause")] if len(findings) > 1 else []
    if accepted:
        parts.append(f"{accepted:,} accepted")
    return f" ({', '.join(parts)})" if parts else ""


def evidence_of(outcome: Outcome, most: int | None = None, *, name_sources: bool = True) -> str:
    """Name the entries that gave an outcome, up to `most` of them."""
    shown = outcome.evidence[:most]

    def entries(alike: list[Evidence]) -> str:
        first, numbers = alike[0], [str(seen.entry) for seen in alike]
        source = first.test or (first.source if name_sources else "")
        noun = "entry" if (len(alike) if source else outcome.count) == 1 else "entries"
        return f"{source} {noun} {', '.join(numbers)}".lstrip()

    listed = "; ".join(map(entries, grouped(shown, lambda seen: (seen.source, seen.test))))
    more = f" and {outcome.count - len(shown):,} more" if 0 < len(shown) < outcome.count else ""
    if stand_ins := {seen.stand_in for seen in shown} - {""}:
        return f"{listed}{more}, from a {' or '.join(sorted(stand_ins))}"
    return listed + more


def contract_place(outcome: Outcome) -> str:
    if not (site := outcome.contract):
        return ""
    # In a minified contract everything is on line 1, and only the pointer says where.
    return f"{site.file}:{site.line}" if site.line and site.line > 1 else f"{site.file}#{site.pointer}"


def scope_line(coverage: Coverage, *, with_operations: bool = True) -> str:
    """Say how much traffic a run saw. The line is empty for a run on something else."""
    if not (exchanges := coverage.exchanges):
        return ""
    line, contract = counted(exchanges.judged, "exchange"), coverage.contract
    if contract and contract.origins:
        line += f" with {some_of(contract.origins, 3)}"
    if exchanges.ignored:
        line += f", {exchanges.ignored:,} ignored" + (
            f" ({coverage.ignored.why})" if coverage.ignored else ""
        )
    if exchanges.malformed:
        line += f", {exchanges.malformed:,} malformed"
    if contract and with_operations:
        operations = contract.operations
        line += f"; {operations.exercised:,} of {counted(operations.declared, 'operation')} exercised"
    return visible(line)


def caveats(
    coverage: Coverage, most: int | None = 5, *, with_unclaimed: bool = True, view: View = _COMMAND_LINE
) -> Iterator[str]:
    """Yield a line for each thing that the report leaves out or masks. `most` shortens its lists."""
    if capped := coverage.capped:
        yield f"Too many results to list them all: {', '.join(capped)}"
    if coverage.set_aside:
        rules = counted(len(coverage.set_aside), "rule needs", "rules need")
        yield f"{rules} traffic and did not run: {some_of(coverage.set_aside, 5)}. `drift` runs them all."
    if coverage.partial:
        rules = some_of(list(coverage.partial), most)
        yield f"Partial, as exchanges of different runs were not compared with each other: {rules}"
    if coverage.passed_over:
        yield f"Skipped files that are not traffic in a known format: {some_of(coverage.passed_over, 10)}"
    if coverage.masked:
        findings = counted(coverage.masked, "finding")
        hint = " --show-names prints such names." if view.is_command_line else ""
        yield f"A name that may be private is masked in {findings}.{hint}"
    if contract := coverage.contract:
        yield from ignored_origins(contract, view)
    for name, own in coverage.apis.items():  # The lines above are already about all of them.
        yield from (f"{name}: {line}" for line in caveats(Coverage(True, contract=own.contract), view=view))
    if unreached := coverage.unreached:
        hint = (
            " If an API was served elsewhere, give it 'servers' in the config." if coverage.unclaimed else ""
        )
        yield f"No traffic reached {some_of(unreached, most)}, so this run cannot PASS.{hint}"
    if with_unclaimed:
        yield from unclaimed_lines(coverage, most, view)
    if not coverage.complete:
        yield "Coverage is incomplete, so this run cannot PASS."


def unclaimed_lines(coverage: Coverage, most: int | None = 5, view: View = _COMMAND_LINE) -> Iterator[str]:
    """Yield a line for each origin with traffic that no contract claims, up to `most` of them."""
    origins = grouped(coverage.unclaimed, lambda row: (row.origin, row.candidates))
    origins.sort(key=lambda rows: -sum(row.count for row in rows))
    for rows in origins[:most]:
        calls = counted(sum(row.count for row in rows), "exchange")
        at = f" with {rows[0].origin}" if rows[0].origin else ""
        prefixes = some_of([f"{row.prefix} ({row.count:,})" for row in rows], most)
        if names := rows[0].candidates:
            advice = f"Only 'servers' can say whether they are for {some_of(names, 3)}"
            yield f"Not checked: {calls}{at}, under {prefixes}. {advice}."
        else:
            yield f"Matched no contract: {calls}{at}, under {prefixes}"
    if left_out := len(origins) - len(origins[:most]):
        yield f"Matched no contract: {counted(left_out, 'more origin')}; {view.flag_prefix}verbose shows all"


def ignored_origins(contract: ContractCoverage, view: View = _COMMAND_LINE) -> Iterator[str]:
    flag = f"{view.flag_prefix}server"
    if origins := [f"{origin} ({count:,})" for origin, count in contract.other_origins.items()]:
        hint = "" if contract.suggested_servers else f". If one is the API's, name it with {flag}."
        yield f"Ignored calls that are not under a server of the API: {some_of(origins, 5)}{hint}"
    if flags := " ".join(f"{flag} {shlex.quote(url)}" for url in contract.suggested_servers):
        yield f"Some ignored calls fit the contract's operations. To check them too, add {flags}"


def silenced_line(coverage: Coverage) -> str:
    sentences = (
        [f"The config turns off {counted(coverage.silenced, 'finding')}."] if coverage.silenced else []
    )
    if excused := [f"{rule} in {counted(calls, 'call')}" for rule, calls in coverage.excused.items()]:
        sentences.append(f"Not counted, because a test excuses it: {', '.join(excused)}.")
    return visible(" ".join(sentences))


def stale_title(gate_result: GateResult) -> str:
    items = counted(len(gate_result.stale), "stale baseline item")
    return f"{items}, now fixed. Write the baseline again to update it"


def covered(coverage: Coverage) -> Iterator[tuple[str, str, Totals]]:
    """Yield each kind of thing that a contract declares, the verb for reaching it, and its totals."""
    if contract := coverage.contract:
        yield "operations", "exercised", contract.operations
        yield "statuses", "observed", contract.statuses
        yield "parameters", "sent", contract.parameters


def coverage_lines(coverage: Coverage) -> Iterator[str]:
    for kind, verb, totals in covered(coverage):
        yield f"{totals.exercised:,} of {totals.declared:,} {kind} {verb}"


def title_of(outcome: Outcome, heading: str = "") -> str:
    """Word a rule's title for an outcome. A title names what goes wrong, which only a finding asserts."""
    if outcome.is_finding:
        return heading or outcome.title
    return f'{"No case of" if outcome.verdict == "PASS" else "Could not check for"} "{outcome.title}"'


def next_step(check: Outcome, view: View) -> str:
    """Say what to do about an undecided check. It is empty if only the reason can say."""
    if not check.is_unsettled or check.accepted:
        return check.fix
    accept = f"To let the gate pass without this check, add {view.flag_prefix}write-baseline FILE"
    return f"{check.fix}. {accept}" if check.fix else accept


def remark_on(outcome: Outcome) -> str:
    if outcome.verdict == "INDETERMINATE":
        return str(outcome.reason)
    note = f" ({outcome.reason})" if outcome.reason else ""
    return f"expected {outcome.expected}, observed {outcome.observed}{note}"


def narrowing_line(report: Report) -> str:
    """Say what `--only` hides. The line is empty for a whole report."""
    if not (only := report.details.get("only")):
        return ""
    hidden = counted(only["hidden_findings"], "other finding")
    return f"Showing only {', '.join(only['names'])}. The verdict and the gate still count {hidden}."


def line_finder(report: Report, view: View) -> Callable[[Outcome], tuple[str, int]]:
    """Return a function that gives any outcome a file and a line, for a format that must have them.

    That is its line of the contract, or else the first of its capture, the contract or another input.
    """
    has_captures = "exchanges" in report.coverage
    fallbacks = {
        api: main_contract(part) or next(iter(view.files), _NO_FILE)
        for api, part in ({"": report} | split_apis(report)).items()
    }

    def find(outcome: Outcome) -> tuple[str, int]:
        if site := outcome.contract:
            return site.file, site.line or 1
        capture = outcome.evidence[0].source if has_captures and outcome.evidence else ""
        return fallbacks[outcome.api] if capture in ("", "-") else capture, 1

    return find


def main_contract(report: Report) -> str:
    """Return the file that most outcomes point at, or "" for a run without a contract."""
    files = Counter(outcome.contract.file for outcome in report.outcomes if outcome.contract)
    return max(files, key=files.__getitem__, default="")
