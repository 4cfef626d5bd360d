"""JUnit XML: a suite for each API and pack, and a case for each outcome. Only a new FAIL fails."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.command.api_rows import api_rows
from wireproof_plugins.lib.command.causes import Cause, causes_of, grouped, in_its_api, place_of
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.wording import (
    caveats,
    contract_place,
    coverage_lines,
    evidence_of,
    narrowing_line,
    remark_on,
    title_of,
)
from wireproof_plugins.lib.run.coverage import Coverage

_GATES_ON_FAILURES = "any", "regressions", "drift"


def render(report: Report, view: View) -> str:
    root, gate_result = Element("testsuites", name="wireproof"), GateResult.of(report)
    causes = {found.id: cause for cause in causes_of(report.findings) for found in cause.outcomes}
    for outcomes in grouped(sorted(report.outcomes, key=_suite_name), _suite_name):
        suite = _add(root, "testsuite", name=_suite_name(outcomes[0]))
        for outcome in outcomes:
            _add_case(suite, outcome, causes.get(outcome.id), gate_result)
    _add_run(root, report, gate_result, view)
    for group in (*root, root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            group.set(total, str(len(group.findall(f".//{tag}"))))
        if group is not root:
            group.set("skipped", str(len(group.findall(".//skipped"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite_name(outcome: Outcome) -> str:
    return in_its_api(outcome, outcome.pack)


def _add_case(suite: Element, outcome: Outcome, cause: Cause | None, gate_result: GateResult) -> None:
    name = f"{place_of(outcome)} [{outcome.id}]"
    classname = ".".join(filter(None, (outcome.api, outcome.pack, outcome.rule)))
    case = _add(suite, "testcase", classname=classname, name=name)
    if outcome.verdict == "PASS":
        return
    if site := outcome.contract:
        case.attrib |= {"file": visible(site.file), "line": str(site.line or 1)}
    message = f"{title_of(outcome, outcome.heading)}: {remark_on(outcome)}"
    rows = {
        "cause": cause and len(cause.outcomes) > 1 and f"{cause.statement} [{cause.id}]",
        "contract": contract_place(outcome),
        "evidence": evidence_of(outcome),
        "fix in": outcome.owner,
        "fix": outcome.fix,
    }
    lines = [f"{outcome.verdict} {message}", *(f"{label}: {text}" for label, text in rows.items() if text)]
    if outcome.accepted:
        _add(case, "skipped", *lines, message=f"accepted: {gate_result.reason_for(outcome)}")
    elif outcome.is_unsettled:
        _add(case, "failure", *lines, message=f"indeterminate: {outcome.reason}", type=outcome.rule)
    elif outcome.verdict == "INDETERMINATE":
        _add(case, "skipped", *lines, message=f"indeterminate: {outcome.reason}")
    elif outcome.verdict == "FAIL":
        _add(case, "failure", *lines, message=message, type=outcome.rule)
    else:
        _add(case, "system-out", *lines)


def _add_run(root: Element, report: Report, gate_result: GateResult, view: View) -> None:
    """Add the suite of gates.

    A gate fails here unless a case above shows why, so a red run never looks green.
    """
    has_failure = root.find(".//failure") is not None
    suite = _add(root, "testsuite", name="gate")
    _add(SubElement(suite, "properties"), "property", name="verdict", value=report.verdict)
    for gate in gate_result.gates:
        if not (gate.name in _GATES_ON_FAILURES and has_failure):
            case = _add(suite, "testcase", classname="gate", name=gate.name)
            if gate.tripped:
                _add(case, "failure", message=gate.why, type=gate.name)
    coverage = Coverage.of(report)
    stale = (f"stale baseline item: {entry.id} {entry.place}" for entry in gate_result.stale)
    _add(
        suite,
        "system-out",
        gate_result.line_for(view),
        *(row.line for row in api_rows(report)),
        *coverage_lines(coverage),
        *caveats(coverage, view=view),
        *filter(None, [narrowing_line(report)]),
        *stale,
    )


def _add(parent: Element, tag: str, *lines: str, **attributes: str) -> Element:
    """Add an element.

    XML cannot carry most control characters even as references, so they are spelled out.
    """
    element = SubElement(parent, tag, {name: visible(value) for name, value in attributes.items()})
    element.text = "\n".join(map(visible, lines))
    return element
