"""Puts a tool's questions to a pack, and words the answers."""

from collections.abc import Iterable
from typing import Any

from wireproof import Outcome, Rulebook, Subject
from wireproof_plugins.lib.tools.calls import Json


class Judge:
    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self.asked: list[Subject] = []

    def fired(self, *subjects: Subject) -> list[Outcome]:
        """The findings of the rules that have a public code."""
        self.asked += subjects
        return [each for each in self._rulebook.judge(*subjects) if each.code and each.verdict != "PASS"]

    def values(self, subject: Subject, *lets: str) -> dict[str, Any]:
        return {name: self._rulebook.value(name, subject) for name in lets}

    def value(self, subject: Subject, let: str) -> Any:
        return self._rulebook.value(let, subject)

    def findings(self, outcomes: Iterable[Outcome]) -> list[Json]:
        distinct = {
            (
                each.code,
                f"{each.title}. Expected: {each.expected}. Observed: {each.observed}. {each.fix}.",
                self._rulebook.rules[each.rule].spec,
            )
            for each in outcomes
        }
        return [
            {"code": code, "detail": detail, "spec_ref": list(spec)}
            for code, detail, spec in sorted(distinct)
        ]
