"""Holds the rules of the packs that a run selects, and judges subjects with them."""

from collections.abc import Collection, Hashable, Iterable
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from wireproof.errors import InputError, RuleError, nearest
from wireproof.facts import Subject
from wireproof.fingerprints import Fingerprint, fingerprint_for
from wireproof.language.runtime import Frame
from wireproof.merging import Sightings
from wireproof.outcomes import Outcome
from wireproof.packs import Pack
from wireproof.report import BaseCoverage, Report
from wireproof.rules import Reads, Rule

_SUBJECTS_REMEMBERED, _JUDGEMENTS_REMEMBERED = 32_768, 16_384
BULK_REMEMBERED = 100_000


class Rulebook:
    """The rules of some packs. It caches outcomes, so equal subjects are usually judged once."""

    def __init__(
        self, packs: Iterable[Pack], kinds: Collection[str] | None = None, aside: Collection[str] = ()
    ) -> None:
        """`kinds` are the subject kinds that the caller can supply. Rules on other kinds go into `left`.

        Rules on the kinds in `aside` are another command's to run, so only their ids are kept.
        """
        self.packs = tuple(sorted(packs, key=lambda pack: pack.name))
        self.pack_names = tuple(pack.name for pack in self.packs)
        self.rules: dict[str, Rule] = {}
        self._rules_on: dict[type[Subject], list[Rule]] = {}
        self.set_aside = sorted({rule.id for pack in self.packs for rule in pack.rules if rule.kind in aside})
        for rule in (rule for pack in self.packs for rule in pack.rules if rule.kind not in aside):
            first = self.rules.setdefault(rule.id, rule)
            if first is rule:
                self._rules_on.setdefault(rule.subject, []).append(rule)
            elif first.place != rule.place:  # two packs may include the same file
                raise RuleError(f"{rule.place}: rule {rule.id} is already defined at {first.place}")
        self.left = [rule for rule in self.rules.values() if kinds is not None and rule.kind not in kinds]
        self.kinds = frozenset(rule.kind for rule in self.rules.values()) - {rule.kind for rule in self.left}
        self.grouped = [rule for rule in self.rules.values() if rule.grouping]
        self.needs_positions = any(rule.grouping and rule.grouping.after for rule in self.grouped)
        """True if a rule puts subjects in order, so that equal ones cannot be counted together."""
        self.reads = Reads.of_all(rule.reads_in_detail for rule in self.rules.values())
        self.fingerprints: dict[type[Subject], Fingerprint] = {}
        """For each kind that is rarely equal, a function that keeps only what ungrouped rules read of one."""
        self._rule_fingerprints: dict[str, Fingerprint] = {}
        for kind, rules in self._rules_on.items():
            if kind.is_rarely_equal:
                reads = Reads.of_all(rule.reads_in_detail for rule in rules if not rule.grouping)
                self.fingerprints[kind] = fingerprint_for(kind, reads)
                self._rule_fingerprints |= {
                    rule.id: fingerprint_for(kind, rule.reads_in_detail) for rule in rules
                }
        self._bulk = 0
        self._judged: dict[tuple[str, Hashable], list[Outcome]] = {}
        self._judge_once = lru_cache(_SUBJECTS_REMEMBERED)(self._judge)

    def judge(self, *subjects: Subject) -> list[Outcome]:
        """Return the outcomes of every rule on the subjects' kinds, in the order of the rules."""
        return [outcome for subject in subjects for outcome in self._judge_once(subject)]

    def judge_counted(self, subjects: tuple[Subject, ...], seen: Sightings) -> list[Outcome]:
        """Judge subjects that a report will count. The harness overrides this to learn which those are."""
        return self.judge(*subjects)

    def value(self, name: str, subject: Subject) -> Any:
        """Return the value of a pack's `let` for a subject. It may be `None` or an `Unknown`."""
        lets = {let: value for pack in self.packs for let, value in pack.lets.get(type(subject), {}).items()}
        if name not in lets:
            raise InputError(f"no selected pack has 'let {name}' on this subject{nearest(name, lets)}")
        return lets[name](Frame(subject, {}))

    def empty_report(self, coverage: BaseCoverage) -> Report:
        """Return a report that names these packs, and has no outcome yet."""
        return Report(
            packs=self.pack_names,
            pack_versions={pack.name: pack.version for pack in self.packs},
            coverage=replace(coverage, set_aside=self.set_aside).to_json(),
        )

    def _judge(self, subject: Subject) -> list[Outcome]:
        self._bulk += subject.count_bulk()
        if self._bulk > BULK_REMEMBERED or len(self._judged) > _JUDGEMENTS_REMEMBERED:
            self._bulk = 0
            self._judged.clear()
            self._judge_once.cache_clear()
        judge = self._judge_unless_alike if subject.is_rarely_equal else Rule.judge
        rules = self._rules_on.get(type(subject), ())
        lets: dict[Any, Any] = {}
        return [outcome for rule in rules for outcome in judge(rule, subject, lets)]

    def _judge_unless_alike(self, rule: Rule, subject: Subject, lets: dict[Any, Any]) -> list[Outcome]:
        """Reuse the rule's outcomes for an earlier subject, if it cannot tell the two apart."""
        if (
            outcomes := self._judged.get(key := (rule.id, self._rule_fingerprints[rule.id](subject)))
        ) is None:
            outcomes = self._judged[key] = rule.judge(subject, lets)
        return outcomes
