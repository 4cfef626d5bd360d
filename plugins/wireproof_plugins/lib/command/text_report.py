"""The text report: the verdict, a summary by kind, then the causes. It fits a few screens unless verbose."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.names import hides_parameters
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.api_rows import ApiRow, api_rows
from wireproof_plugins.lib.command.causes import (
    Cause,
    Digest,
    Kind,
    by_priority,
    grouped,
    in_its_api,
    is_coverage,
    place_of,
    some_places,
)
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import (
    caveats,
    contract_place,
    counts_line,
    evidence_of,
    narrowing_line,
    next_step,
    remark_on,
    scope_line,
    silenced_line,
    stale_title,
    title_of,
)
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.coverage import Coverage

_COLOURS = {"FAIL": 31, "PASS": 32, "WARN": 33, "INFO": 34, "INDETERMINATE": 35}  # ANSI
_ENTRIES_SHOWN, _LINES_A_RULE = 5, 3


def paragraphs(*sections: Iterable[str]) -> str:
    """Join sections of lines with a blank line between them, skipping the empty ones."""
    return "\n\n".join(text for section in sections if (text := "\n".join(section))) + "\n"


def part_shown(shown: int, total: int, view: View) -> str:
    return f" ({shown} of {total:,}; {view.flag_prefix}verbose shows all)" if shown < total else ""


def _schema_name(found: Outcome) -> str:
    """Return a suffix such as ` (Issue.closed_at)`, for a finding that has no row for its cause."""
    return f" ({Cause([found]).name})" if found.contract and name_of(found.contract).is_schema else ""


def _reached(found: Outcome, most: int | None, view: View) -> Iterator[tuple[str, str]]:
    """Yield a row for each operation that a finding about a shared part reaches."""
    if (names := found.operations) != (found.operation,):
        yield from (("" if number else "affects", name) for number, name in enumerate(names[:most]))
        if most and names[most:]:
            yield "", f"and {len(names) - most:,} more; {view.flag_prefix}verbose shows all"


class TextPage:
    """Formats the parts of a text report. Every line that it gives is safe on a terminal."""

    def __init__(self, view: View, *, name_sources: bool = True, reasons: Mapping[str, str] = {}) -> None:
        """`reasons` say why findings were accepted, by their ids."""
        self._reasons = reasons
        self._view = view
        self._name_sources = name_sources

    def paint(self, text: str, verdict: str) -> str:
        return f"\x1b[{_COLOURS[verdict]}m\x1b[1m{text}\x1b[0m" if self._view.colour else text

    def dim(self, text: str) -> str:
        return f"\x1b[2m{text}\x1b[0m" if self._view.colour else text

    def headline(self, report: Report) -> str:
        return f"{self.paint(report.verdict, report.verdict)}: {counts_line(report)}"

    def block(self, cause: Sequence[Outcome], most: int | None = None) -> Iterator[str]:
        """Yield the lines of one cause: each way in which it was broken, and up to `most` places."""
        first = cause[0]
        yield self.title(first, first.heading if len({found.heading for found in cause}) == 1 else "")
        rows: list[tuple[str, object]] = []
        if len(cause) > 1 and first.contract and first.cause and len({found.cause for found in cause}) == 1:
            rows.append(("cause", f"{Cause(cause).statement} [{first.cause}]"))
        for way in grouped(cause[:most], lambda found: (found.expected, found.observed)):
            rows += [("expected", way[0].expected), ("observed", way[0].observed)]
            for found in way:
                rows.append(("in", f"{place_of(found)}{self._entries(found)} [{found.id}]"))
                rows += _reached(found, most, self._view)
        if left_out := len(cause) - len(cause[:most]):
            rows.append(("and", f"{left_out:,} more; {self._view.flag_prefix}verbose shows all"))
        rows += [
            ("note", first.reason),
            *(("accepted", why) for why in dict.fromkeys(self._reasons.get(found.id) for found in cause)),
            ("contract", contract_place(first) + (_schema_name(first) if len(cause) == 1 else "")),
            ("spec", self._view.verbose and first.spec),
            ("fix in", first.owner),
            ("fix", first.fix),
        ]
        yield from (f"  {label:9} {visible(str(text))}" for label, text in rows if text)

    def summary(self, outcomes: Sequence[Outcome], remark: Callable[[Outcome], str]) -> Iterator[str]:
        """Yield a few lines for each rule, or a line for every outcome if verbose."""
        groups = grouped(outcomes, lambda one: (one.verdict, one.rule, one.accepted, one.fix))
        return _with_steps(groups, self._view, lambda group: self._rule_rows(group, remark))

    def _rule_rows(self, group: Sequence[Outcome], remark: Callable[[Outcome], str]) -> Iterator[str]:
        shown = group if self._view.verbose else group[:_LINES_A_RULE]
        yield self.title(group[0]) + part_shown(len(shown), len(group), self._view)
        for outcome in shown:
            yield visible(f"  {place_of(outcome)}: {remark(outcome)}{self._entries(outcome)}")
            if reason := self._reasons.get(outcome.id):
                yield visible(f"    accepted: {reason}")

    def confirmations(self, outcomes: Sequence[Outcome]) -> Iterator[str]:
        if self._view.verbose:
            yield from self.summary(outcomes, lambda passed: passed.expected)
        elif rules := sorted({passed.rule for passed in outcomes}):
            checks = counted(len(outcomes), "check")
            yield f"{self.paint('PASS', 'PASS')} {checks} under {counted(len(rules), 'rule')}"

    def title(self, outcome: Outcome, heading: str = "") -> str:
        verdict = self.paint(outcome.verdict, outcome.verdict) + (" (accepted)" if outcome.accepted else "")
        return f"{verdict} {outcome.rule} {visible(in_its_api(outcome, title_of(outcome, heading)))}"

    def _entries(self, outcome: Outcome) -> str:
        most = None if self._view.verbose else _ENTRIES_SHOWN
        return f" ({evidence_of(outcome, most, name_sources=self._name_sources)})" if outcome.evidence else ""


_KINDS_SHOWN, _LONGEST_LINE, _LONGEST_FIX, _LONGEST_HEADING = 24, 200, 400, 60
_CLOSING_LINES, _WARNINGS_OF_A_KIND = 5, 5


def clipped(text: str, most: int = _LONGEST_LINE) -> str:
    """Make text safe on a terminal, and drop its end if it is too long."""
    text = visible(text[: most + 1])
    return text if len(text) <= most else f"{text[: most - 3]}..."


def abridged(text: str, most: int = _LONGEST_LINE) -> str:
    """Drop the middle of a text that is too long, since a long name comes first and its verdict last."""
    return text if len(text) <= most else f"{text[: most // 2 - 3]}...{text[-(most // 2) :]}"


def summary_table(kinds: Sequence[Kind], page: TextPage, view: View) -> Iterator[str]:
    shown = kinds if view.verbose else kinds[:_KINDS_SHOWN]
    has_owners = any(kind.example.owner for kind in shown)
    rows = [("Rule", "Severity", "Findings", "Causes", "Kind of problem", "Fix in" if has_owners else "")]
    for kind in shown:
        first = kind.example
        heading = clipped(kind.heading, _LONGEST_HEADING) + (" (accepted)" if first.accepted else "")
        counts = f"{len(kind.findings):,}", f"{len(kind.causes):,}"
        rows.append((first.rule, first.severity, *counts, heading, clipped(first.owner, _LONGEST_HEADING)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>><<", widths, strict=True))
        for row in rows
    )
    yield page.dim(f"     {header.rstrip()}")
    for kind, line in zip(shown, lines, strict=True):
        yield f"{page.paint(kind.example.verdict, kind.example.verdict)} {line.rstrip()}"
    if len(shown) < len(kinds):
        yield f"and {counted(len(kinds) - len(shown), 'more kind')}"


def cause_rows(kinds: Sequence[Kind], page: TextPage, view: View, room: int) -> Iterator[list[str]]:
    """Yield a paragraph for each kind that has a cause shown, and one on what is left out."""
    new = [kind for kind in kinds if not kind.example.accepted]
    chosen = _choose_causes(new, room - _CLOSING_LINES)
    files = {cause.site.file for cause in chosen if cause.site and _line_of(cause)}
    for kind in kinds:
        if causes := [cause for cause in kind.causes if cause in chosen]:
            yield list(_paragraph(kind, causes, page, names_files=len(files) > 1))
    notes = [visible(f"Line numbers refer to {files.pop()}.")] if len(files) == 1 else []
    if left_out := sum(len(kind.causes) for kind in new) - len(chosen):
        causes_are = counted(left_out, "cause is", "causes are")
        narrower = ", or --only RULE to see more of one rule" if view.is_command_line else ""
        notes.append(f"{causes_are} not listed. Add {view.flag_prefix}verbose to see all{narrower}.")
    if len(new) < len(kinds):
        notes.append(_accepted_are_hidden(view))
    if view.is_command_line and any(cause.example.evidence for cause in chosen):
        notes.append("To see the call behind a row, run: wireproof show CONTRACT TRAFFIC --id ID")
    yield notes


def _accepted_are_hidden(view: View) -> str:
    return f"Accepted findings are listed only with {view.flag_prefix}verbose."


def _choose_causes(kinds: Sequence[Kind], room: int) -> set[Cause]:
    """Choose the causes that fit in `room` lines. If all failures fit, no warning takes the room of one."""
    kind_of = {cause: kind for kind in kinds for cause in kind.causes}
    failing = [cause for cause in kind_of if cause.example.verdict == "FAIL"]
    all_fit = len(_fitting(failing, kind_of, room)) == len(failing)
    # Beside other kinds, a few warnings of one show what it is.
    lesser = [kind for kind in kinds if kind.example.verdict != "FAIL" and len(kinds) > 1]
    surplus = {cause for kind in lesser for cause in kind.causes[_WARNINGS_OF_A_KIND:]}
    others = (cause for cause in by_priority(kinds) if cause not in surplus)
    return _fitting([*(failing if all_fit else ()), *others], kind_of, room)


def _fitting(candidates: Sequence[Cause], kind_of: Mapping[Cause, Kind], room: int) -> set[Cause]:
    """Return the candidates that fit. A cause takes a line, as does each fix. A kind takes two."""
    taken: set[object] = set()
    for cause in candidates:
        kind = kind_of[cause]
        lines = {cause, (kind, "fix", cause.example.fix), (kind, "title"), (kind, "blank")} - taken
        if len(taken) + len(lines) <= room:
            taken |= lines
    return {line for line in taken if isinstance(line, Cause)}


def _paragraph(kind: Kind, causes: list[Cause], page: TextPage, *, names_files: bool) -> Iterator[str]:
    title = page.title(kind.example, clipped(kind.heading + (f"; {kind.reason}" if kind.reason else "")))
    total = len(kind.causes)
    yield title + (f" ({len(causes)} of {total:,} causes)" if len(causes) < total else "")
    for alike in grouped(causes, lambda cause: cause.example.fix):
        for cause in alike:
            line = _line_of(cause)
            place = f"line {line}" if line and not names_files else contract_place(cause.example)
            leads = "; ".join(filter(None, (place, some_of(cause.tests, 1))))
            tail = f"({abridged(visible(leads))}) [{cause.id}]" if leads else f"[{cause.id}]"
            yield f"  {abridged(visible(cause.statement))} {page.dim(tail)}"
        yield clipped(f"  fix: {alike[0].example.fix}", _LONGEST_FIX)


def _line_of(cause: Cause) -> int | None:
    """Return the cause's line in the contract, unless it is 1: a minified contract has only that line."""
    return cause.site.line if cause.site and cause.site.line != 1 else None


_LINES = 115  # with the gate's own, three screens of 40
_LINES_IF_PASSED, _FEW_FINDINGS = 38, 3
_APIS_SHOWN, _LINES_AN_API = 5, 40
_WIDEST_LINE = 500
_HIDDEN_PARAMETERS = "A test's parameters may be secret, so [#2] stands for its second case, and [*] for any."
_FINDINGS_IN_FULL, _UNDECIDED_SHOWN, _NAMES_SHOWN, _STALE_SHOWN = 10, 5, 3, 10


def render(report: Report, view: View) -> str:
    coverage = Coverage.of(report)
    sources = {seen.source for outcome in report.outcomes for seen in outcome.evidence}
    name_sources = len(sources) > 1 or not coverage.exchanges
    gate_result, room = GateResult.of(report), _LINES
    page = TextPage(view, name_sources=name_sources, reasons=gate_result.reasons)
    heading = list(
        filter(None, (page.headline(report), scope_line(coverage), visible(narrowing_line(report))))
    )
    notes = list(
        map(visible, caveats(coverage, None, view=view) if view.verbose else caveats(coverage, view=view))
    )
    tests = {seen.test for found in report.findings + report.unverified for seen in found.evidence}
    notes += [_HIDDEN_PARAMETERS] if any(map(hides_parameters, tests)) else []
    rows = api_rows(report) if coverage.apis else ()
    if gate_result.gates and not gate_result.tripped and "only" not in report.details:
        if report.failures:  # Otherwise a run that is green would begin with FAIL.
            heading.insert(0, _gate_line(gate_result, page, view))
        if not view.verbose and len(report.findings) > _FEW_FINDINGS:
            new, room = tuple(found for found in report.findings if not found.accepted), _LINES_IF_PASSED
            notes += [_accepted_are_hidden(view)] if len(new) < len(report.findings) else []
            report = replace(report, findings=new)
    if not coverage.apis:
        return _narrow(paragraphs(*_sections(report, heading, notes, page, view, room)), view)
    sections = _api_sections(report, rows, page, view)
    return _narrow(paragraphs(heading, _api_table(rows, page), *sections, notes), view)


def _api_table(rows: Sequence[ApiRow], page: TextPage) -> Iterator[str]:
    table = [
        ("API", "Verdict", *rows[0].cells),
        *((row.api, row.verdict, *row.cells.values()) for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row, (name, verdict, *counts) in zip((None, *rows), table, strict=True):
        padded = verdict.ljust(widths[1])
        cells = visible(name).ljust(widths[0]), page.paint(padded, row.verdict) if row else padded
        line = "  ".join((*cells, *map(str.rjust, counts, widths[2:])))
        yield line if row else page.dim(line)


def _api_sections(
    report: Report, rows: Sequence[ApiRow], page: TextPage, view: View
) -> Iterator[Iterable[str]]:
    """Yield what belongs to no API, and then each API's own report. They share the room of one."""
    own = [outcome for outcome in report.findings + report.unverified if not outcome.api]
    yield from (page.block([found]) for found in own if found.verdict != "INDETERMINATE")
    yield page.summary([check for check in own if check.verdict == "INDETERMINATE"], remark_on)
    is_in_full = view.verbose or len(rows) == 1
    parts = {name: part if is_in_full else _most_urgent(part) for name, part in split_apis(report).items()}
    names = [row.api for row in rows if parts[row.api].outcomes]
    shown = names if view.verbose else names[:_APIS_SHOWN]
    for name in shown:
        heading = [f"== {visible(name)} ==", *filter(None, [scope_line(Coverage.of(parts[name]))])]
        yield from _sections(parts[name], heading, [], page, view, max(_LINES // len(shown), _LINES_AN_API))
    if not is_in_full and names:
        left_out = f"Not shown: {some_of(names[len(shown) :], _NAMES_SHOWN)}. " if names != shown else ""
        more = (
            "To see everything for one API, add --only NAME"
            if view.is_command_line
            else f"{view.flag_prefix}verbose shows all"
        )
        yield [visible(f"{left_out}Each API shows only what is most urgent. {more}.")]


def _most_urgent(part: Report) -> Report:
    """Narrow an API's report to its new failures or, with none, its other findings and undecided musts."""
    new = [found for found in part.findings if not (found.accepted or is_coverage(found))]
    failures = [found for found in new if found.verdict == "FAIL"]
    undecided = [
        check for check in part.unverified if check.level == "must" and not (check.accepted or failures)
    ]
    return replace(part, findings=tuple(failures or new), unverified=tuple(undecided), confirmations=())


def _sections(
    report: Report, heading: list[str], notes: list[str], page: TextPage, view: View, room: int
) -> list[Iterable[str]]:
    """Return the paragraphs of one contract's report, which fit `room` lines unless it is verbose."""
    coverage, digest = Coverage.of(report), Digest.of(report)
    is_in_full = view.verbose or _is_short(digest.kinds, room)
    has_summary = len(digest.kinds) > 1 or not is_in_full
    opening = [heading, list(summary_table(digest.kinds, page, view) if has_summary else ())]
    versions = ", ".join(f"{pack} {version}" for pack, version in report.pack_versions.items())
    closing = [
        list(_undecided_lines(report, page, view)),
        list(page.confirmations(report.confirmations)),
        [visible(f"Packs: {versions}")] if view.verbose and versions else [],
        [*_coverage_lines(coverage, digest.unreached, view), *notes],
    ]
    causes: Iterable[Iterable[str]]
    if is_in_full:
        has_brief_notes = not view.verbose and "only" not in report.details
        causes = (lines for kind in digest.kinds for lines in _in_full(kind, page, has_brief_notes))
    else:
        taken = sum(len(section) + 1 for section in (*opening, *closing) if section)
        causes = cause_rows(digest.kinds, page, view, room - taken)
    return [*opening, *causes, *closing]


def _in_full(kind: Kind, page: TextPage, has_brief_notes: bool) -> Iterable[Iterable[str]]:
    """Return a block for each cause. A note asks for nothing, so a line may do for it."""
    if has_brief_notes and kind.example.verdict == "INFO" and not kind.example.accepted:
        return [_paragraph(kind, list(kind.causes), page, names_files=True)]
    return (page.block(cause.outcomes) for cause in kind.causes)


def gate_section(report: Report, view: View, *, with_result: bool) -> str:
    """Return what follows every text report: stale baseline entries, and the reason for the exit status."""
    gate_result, page = GateResult.of(report), TextPage(view)
    shown = gate_result.stale if view.verbose else gate_result.stale[:_STALE_SHOWN]
    stale = [
        f"{stale_title(gate_result)}{part_shown(len(shown), len(gate_result.stale), view)}",
        *(
            visible(f"  {entry.rule} {entry.place}: expected {entry.expected} [{entry.id}]")
            for entry in shown
        ),
    ]
    closing = silenced_line(Coverage.of(report)), with_result and _gate_line(gate_result, page, view)
    text = paragraphs(stale if shown else (), [line for line in closing if line])
    return "\n" + _narrow(text, view) if text.strip() else ""


def _gate_line(gate_result: GateResult, page: TextPage, view: View) -> str:
    if not gate_result.gates:
        return gate_result.line
    headline = page.paint(gate_result.headline, "FAIL" if gate_result.tripped else "PASS")
    return f"{headline}: {visible(gate_result.why_for(view))}"


def _narrow(text: str, view: View) -> str:
    """Shorten very long lines, since one name can fill several screens."""
    return text if view.verbose else "\n".join(abridged(line, _WIDEST_LINE) for line in text.split("\n"))


def _is_short(kinds: Sequence[Kind], room: int) -> bool:
    """True if every finding can be given in full. One cause gets more room, as `--only` may select it."""
    is_one_cause = sum(len(kind.causes) for kind in kinds) == 1
    most = _FINDINGS_IN_FULL * (2 if is_one_cause else 1) * room // _LINES
    return sum(len(kind.findings) for kind in kinds) <= most


def _unsettled_lines(checks: Sequence[Outcome], page: TextPage, view: View) -> Iterator[str]:
    """Yield the undecided checks that trip the gate, by reason, each with the place to look at."""
    causes = list(grouped(checks, lambda check: check.reason))
    shown = causes if view.verbose else causes[:_FINDINGS_IN_FULL]
    if checks:
        title = f"{page.paint('INDETERMINATE', 'INDETERMINATE')} {counted(len(checks), 'check')} to settle"
        reasons = counted(len(causes), "reason") + part_shown(len(shown), len(causes), view)
        yield f"{title}, for {reasons}. By default, such a check trips the gate as a failure does"
    yield from _with_steps(shown, view, lambda alike: _unsettled_rows(alike, view))


def _unsettled_rows(alike: Sequence[Outcome], view: View) -> Iterator[str]:
    rules = some_of(sorted({check.rule for check in alike}), _NAMES_SHOWN)
    yield visible(f"  {alike[0].reason}")
    yield from (visible(f"    contract  {place}") for place in [contract_place(alike[0])] if place)
    yield visible(f"    blocks    {rules} in {some_places(alike)}")
    for check in alike if view.verbose else ():
        yield from (visible(f"    {label:9} {name}") for label, name in _reached(check, None, view))


def _with_steps(
    causes: Sequence[list[Outcome]], view: View, lines_of: Callable[[list[Outcome]], Iterable[str]]
) -> Iterator[str]:
    """Yield the lines of each group of undecided checks. A next step follows all the groups that share it."""
    for sharing in grouped(causes, lambda alike: next_step(alike[0], view)):
        for alike in sharing:
            yield from lines_of(alike)
        if step := next_step(sharing[0][0], view):
            yield visible(f"  fix: {step}")


def _undecided_lines(report: Report, page: TextPage, view: View) -> Iterator[str]:
    by_urgency = {True: list[Outcome](), False: list[Outcome]()}
    for check in report.unverified:
        by_urgency[check.is_unsettled and not check.accepted].append(check)
    yield from _unsettled_lines(by_urgency[True], page, view)
    others = by_urgency[False]
    if view.verbose or len(others) <= _NAMES_SHOWN:
        yield from page.summary(others, lambda outcome: str(outcome.reason))
        return
    by_rule = Digest.of(replace(report, findings=(), unverified=tuple(others))).undecided
    causes = grouped((check for cause in by_rule for check in cause.outcomes), lambda check: check.reason)
    shown, reasons = causes[:_UNDECIDED_SHOWN], len(causes)
    title = f"{page.paint('INDETERMINATE', 'INDETERMINATE')} {counted(len(others), 'check')}"
    yield f"{title}, for {counted(reasons, 'reason')}{part_shown(len(shown), reasons, view)}"
    yield from _with_steps(shown, view, _reason_row)


def _reason_row(alike: Sequence[Outcome]) -> Iterator[str]:
    rules = some_of(list(dict.fromkeys(check.rule for check in alike)), _NAMES_SHOWN)
    yield clipped(f"  {alike[0].reason} ({rules}): {some_places(alike)}")


def _coverage_lines(coverage: Coverage, unreached: Sequence[Kind], view: View) -> Iterator[str]:
    contract = coverage.contract
    if contract and (never := contract.operations.never_exercised):
        yield visible(f"Never exercised: {some_of(never, None if view.verbose else _NAMES_SHOWN)}")
    for title, names in contract.barely_checked.items() if contract else ():
        yield visible(f"{title}: {some_of(names, None if view.verbose else _NAMES_SHOWN)}")
    if view.verbose and contract and (never := contract.parameters.never_exercised):
        yield visible(f"Never sent: {some_of(never, None)}")
    for kind in unreached if view.verbose else unreached[:_NAMES_SHOWN]:
        title = f"{kind.heading} ({kind.example.rule}{', accepted' if kind.example.accepted else ''})"
        if view.verbose:
            yield visible(f"{title}:")
            yield from (visible(f"  {place_of(found)} [{found.id}]") for found in kind.findings)
        else:
            yield clipped(f"{title}: {some_places(kind.findings)}")
