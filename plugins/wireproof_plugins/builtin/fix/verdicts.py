"""What a run concluded of each exchange, so that two runs on the same traffic can be compared."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from wireproof import Outcome
from wireproof_plugins.lib.fixing.samples import Sample, sample_of
from wireproof_plugins.lib.learning.calls import Calls, read_call
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.schema.inference.words import Words

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup


class Mark(NamedTuple):
    """A finding of one exchange."""

    id: str
    cause: str
    check: str
    fails: bool


class Verdicts(NamedTuple):
    passed: frozenset[str] = frozenset()
    undecided: frozenset[str] = frozenset()
    """These two hold checks."""
    found: frozenset[Mark] = frozenset()

    @classmethod
    def of(cls, outcomes: Collection[Outcome]) -> Self:
        return cls(
            frozenset(each.check for each in outcomes if each.verdict == "PASS"),
            frozenset(each.check for each in outcomes if each.verdict == "INDETERMINATE"),
            frozenset(
                Mark(each.id, each.cause, each.check, each.verdict == "FAIL")
                for each in outcomes
                if each.requirement is not None
            ),
        )

    def broken_since(self, before: "Verdicts") -> Iterator[Mark]:
        """The new failures, but for those that a settled one had kept from being judged."""
        old, new = ({each.id for each in one.found if each.fails} for one in (before, self))
        for each in self.found:
            if each.fails and each.id not in old and (each.check in before.passed or old <= new):
                yield each


class Notes:
    """The collector of `fix`. It takes eight bytes for each exchange."""

    def __init__(self) -> None:
        self.positions: defaultdict[Verdicts, array[int]] = defaultdict(partial(array, "Q"))
        self.samples = defaultdict[str, Sample](Sample)
        """By cause."""
        self.answers: dict[str, Calls] = {}

    def add(self, placement: Placement, position: int, setup: "Setup", /) -> None:
        exchange = placement.exchange
        rulebook = setup.rules_without(exchange.excused)
        outcomes = rulebook.judge(*placement.subjects)
        self.positions[Verdicts.of(outcomes)].append(position)
        findings = [each for each in outcomes if each.requirement is not None and each.reason is None]
        is_usual = exchange.status in range(200, 300) and exchange.response.has_body is not False
        if findings or not is_usual:
            calls, _ = read_call(exchange, Words())
            if placement.match:
                self._add_answers(exchange.label, Calls(calls.answers))
            for found in findings:
                sample = sample_of(placement, calls, found, rulebook.rules[found.rule].kind)
                self.samples[found.cause].merge(sample)

    def merge(self, other: Self, /) -> None:
        for verdicts, positions in other.positions.items():
            self.positions[verdicts] += positions
        for cause, sample in other.samples.items():
            self.samples[cause].merge(sample)
        for name, calls in other.answers.items():
            self._add_answers(name, calls)

    def result(self) -> Self:
        return self

    def beside(self, before: Self) -> set[tuple[Verdicts, Verdicts]]:
        """The distinct pairs of what an exchange gave before and gives now."""
        earlier = {at: verdicts for verdicts, positions in before.positions.items() for at in positions}
        nothing = Verdicts()
        pairs = {(earlier.pop(at, nothing), now) for now, each in self.positions.items() for at in each}
        return pairs | {(verdicts, nothing) for verdicts in earlier.values()}

    def _add_answers(self, name: str, calls: Calls) -> None:
        self.answers[name] = self.answers.get(name, Calls()).join(calls)
