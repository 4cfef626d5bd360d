"""For pack authors: the mutation harness as pytest tests."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from wireproof import Engine, Harness, Rule

__all__ = ["rule_tests"]

Problems = Callable[[], list[str]]


def rule_tests(
    pack: str | Path,
    *more: str | Path,
    engine: Engine | None = None,
    strict: bool = False,
    mutate: bool = False,
) -> Callable[..., None]:
    """One test for each rule of the packs, which are given as `--pack` takes them.

    Assign the result to a name that pytest collects: `test_rule = rule_tests("house")`.
    With `strict`, a fault must break each `require`. With `mutate`, no mutant may survive either.
    """
    engine = engine or Engine()
    harnesses = [Harness(engine, loaded) for loaded in engine.rulebook([pack, *more]).packs]
    cases = [
        pytest.param(problems, id=f"{harness.pack.name}:{name}")
        for harness in harnesses
        for name, problems in _checks(harness, strict or mutate, mutate)
    ]

    @pytest.mark.parametrize("problems", cases)
    def test(problems: Problems) -> None:
        if found := problems():
            pytest.fail("\n".join(found), pytrace=False)

    return test


def _checks(harness: Harness, strict: bool, mutate: bool) -> Iterator[tuple[str, Problems]]:
    def problems(rule: Rule) -> list[str]:
        found = harness.rule_problems(rule) or (harness.unproven_requirements(rule) if strict else [])
        if found or not mutate:
            return found
        return [
            f"{survivor.place}: {survivor.change}, and the tests still pass; missing: {survivor.missing}"
            for survivor in harness.survivors(rule)[1]
        ]

    rules = harness.pack.rules
    yield from ((rule.id, partial(problems, rule)) for rule in rules)
    # A rule's test covers the baselines that its faults patch.
    patched = {fault.baseline for rule in rules for fault in rule.faults}
    for name in sorted(harness.pack.baselines.keys() - patched):
        yield name, partial(harness.baseline_problems, name)
