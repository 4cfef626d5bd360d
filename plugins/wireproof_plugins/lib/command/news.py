"""The findings of a live run as they come: graded as its report will be, and without the accepted ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from wireproof import Outcome, Report, View
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.command.gate.gates import try_gate


class News:
    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery

    def findings(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """The FAILs and WARNs that the baseline does not accept."""
        return [found for found in self._marked(outcomes) if found.verdict != "INFO" and not found.accepted]

    def failures(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """The findings that alone would end the run with exit status 1."""
        delivery = self._delivery
        if delivery.soft_fail or (delivery.write_baseline and not delivery.baseline):
            return []
        gates = [gate for gate in delivery.gates if gate != "indeterminate"]
        return [
            found
            for found in self._marked(outcomes)
            if any(try_gate(gate, _report_of([found]), ()).tripped for gate in gates)
        ]

    def text(self, findings: Sequence[Outcome], view: View) -> str:
        from wireproof_plugins.lib.command.text_page import TextPage, paragraphs

        page = TextPage(view)
        return paragraphs(*(page.block([replace(found, evidence=())]) for found in findings))

    def _marked(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        found = {each.id: each for each in outcomes if each.verdict not in ("PASS", "INDETERMINATE")}
        if not found:
            return ()
        report, baseline = self._delivery.graded(_report_of(list(found.values()))), self._delivery.baseline
        return (baseline.renamed_for(report).mark(report) if baseline else report).findings


def _report_of(outcomes: Sequence[Outcome]) -> Report:
    return Report(coverage={"complete": True}).with_outcomes(outcomes)
