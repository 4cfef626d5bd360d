"""Runs the mutation harness on one pack, for the command `selftest` and its agent tool."""

from typing import Any

from msgspec import Struct

from wireproof import Engine, Harness, Pack, Survivor


class PackResult(Struct):
    """What the harness found in one pack."""

    name: str
    rules: list[str]
    missed: dict[str, list[str]]
    problems: list[str]
    unproven: dict[str, list[str]]
    """The requirements that no fault breaks, in rules that are otherwise proven."""
    mutants: int = 0
    survivors: list[Survivor] = []


def prove_pack(engine: Engine, pack: Pack, *, strict: bool, mutate: bool, map_over: Any) -> PackResult:
    """Try every example of a pack and, with `mutate`, every mutant. `map_over` works as `map` does."""
    harness = Harness(engine, pack)
    harness.prepare(map_over)
    missed = {rule.id: problems for rule in pack.rules if (problems := harness.rule_problems(rule))}
    missed |= {rule: [error] for rule, error in pack.refused.items()}
    caught = (rule for rule in pack.rules if rule.id not in missed)
    unproven = {rule.id: lines for rule in caught if (lines := harness.unproven_requirements(rule))}
    if strict:
        missed |= unproven
    problems = [
        f"{pack.name}: {problem}" for name in pack.baselines for problem in harness.baseline_problems(name)
    ]
    result = PackResult(
        pack.name, [*(rule.id for rule in pack.rules), *pack.refused], missed, problems, unproven
    )
    numbers = range(len(pack.rules) if mutate else 0)  # a compiled rule cannot be sent to a process
    for mutants, survivors in map_over(lambda number: harness.survivors(pack.rules[number]), numbers):
        result.mutants += mutants
        result.survivors += survivors
    return result
