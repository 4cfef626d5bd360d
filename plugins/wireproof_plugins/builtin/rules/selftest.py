"""`wireproof selftest`: runs the mutation harness on packs, and checks the installation."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from msgspec import Struct, to_builtins

from wireproof import Engine, Pack
from wireproof_plugins.builtin.rules.proof import PackResult, prove_pack
from wireproof_plugins.lib.base.forks import cores, forked_map
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.options import json_option, pack_option
from wireproof_plugins.lib.command.output import emit

PLUGIN_FOLDER = Path(__file__).parents[2] / "hermes" / "wireproof"
_EXAMPLES_IN_ONE_PROCESS = 60
_JOBS = min(cores() + 2, 8)
"""More processes than cores, because an example may wait for a server."""


class Scan(Struct):
    """What Hermes' installer would say about wireproof's directory plugin."""

    scanner: str
    verdict: str
    allowed: bool
    findings: int


def scan_plugin(folder: Path = PLUGIN_FOLDER) -> Scan | None:
    """Run Hermes' scanner. Return `None` without Hermes, and raise `ImportError` if it has no scanner."""
    if not find_spec("hermes_cli"):  # without Hermes, a package named `tools` is someone else's
        return None
    if find_spec("tools.plugin_guard"):
        guard = import_module("tools.plugin_guard")
        result, judge = guard.scan_plugin(folder), guard.should_allow_plugin_install
    else:  # Hermes 0.19 has no scanner for plugins, only the one for skills
        guard = import_module("tools.skills_guard")
        result, judge = guard.scan_skill(folder), guard.should_allow_install
    allowed, _reason = judge(result)
    return Scan(guard.__name__, result.verdict, bool(allowed), len(result.findings))


@click.command()
@pack_option
@click.option("--strict", is_flag=True, help="Also fail if a 'require' has no fault that breaks it.")
@click.option("--mutate", is_flag=True, help="As --strict, and list the conditions that no example tests.")
@json_option
@click.pass_obj
def selftest(engine: Engine, packs: tuple[str, ...], strict: bool, mutate: bool, as_json: bool) -> int:
    """Test the rules of a pack.

    Each rule must pass on the pack's sample, which is its clean input, and fire after each of its faults,
    which are edits to the sample. With no --pack, test every installed pack and the installation.
    """
    engine.tolerant = mutate  # a full review names every wrong rule, and not only the first that cannot load
    chosen = engine.rulebook(packs, defaults=["all"]).packs
    results = [
        prove_pack(engine, pack, strict=strict or mutate, mutate=mutate, map_over=_map_for(pack))
        for pack in chosen
    ]
    problems = [problem for result in results for problem in result.problems]
    scan = None
    if not packs:
        scan, scan_problems = _hermes_scan()
        problems += _installation_problems(engine) + scan_problems
    rules = {rule for result in results for rule in result.rules}
    missed = sorted({rule for result in results for rule in result.missed})
    mutants = sum(result.mutants for result in results)
    survivors = [survivor for result in results for survivor in result.survivors]
    if as_json:
        summary = {"rules": len(rules), "caught": len(rules) - len(missed), "missed": missed}
        if mutate:
            summary |= {"mutants": mutants, "survivors": to_builtins(survivors)}
        emit(dump_json(summary | to_builtins({"problems": problems, "packs": results, "hermes": scan})))
    else:
        lines = [
            *_result_lines(results),
            *([_scan_line(scan)] if scan else []),
            *problems,
            *([_passed(len(rules), len(missed))] if len(results) != 1 else []),
            *([f"{mutants - len(survivors):,} of {counted(mutants, 'mutant')} killed"] if mutate else []),
            *_failure_line(len(missed), len(survivors), len(problems)),
        ]
        emit("".join(f"{visible(line)}\n" for line in lines))
    return int(bool(missed or problems or survivors))


def _passed(rules: int, missed: int) -> str:
    return f"{rules - missed} of {counted(rules, 'rule')} passed"


def _failure_line(missed: int, survivors: int, problems: int) -> list[str]:
    reasons = (
        missed and f"{counted(missed, 'rule')} did not pass (see MISSED above)",
        survivors and f"{counted(survivors, 'mutant')} survived (see SURVIVED above)",
        problems and f"{counted(problems, 'problem')} with a pack or the installation, listed above",
    )
    failed = "; ".join(reason for reason in reasons if reason)
    return [f"Selftest failed: {failed}"] if failed else []


def _map_for(pack: Pack) -> Any:
    """Return `map`, or one that uses several processes if the pack has many examples."""
    is_large = sum(len(rule.examples) for rule in pack.rules) > _EXAMPLES_IN_ONE_PROCESS
    return _map_in_forks if is_large else map


def _map_in_forks(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Ctrl-C may stop an example as it makes or removes a temporary folder, so one folder holds them all."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        usual, tempfile.tempdir = tempfile.tempdir, folder
        try:
            return forked_map(function, items, _JOBS)
        finally:
            tempfile.tempdir = usual


def _installation_problems(engine: Engine) -> list[str]:
    registries = (
        engine.subjects,
        engine.observers,
        engine.readers,
        engine.formats,
        engine.commands,
        engine.tools,
    )
    return engine.problems + [problem for registry in registries for problem in registry.usable()[1]]


def _hermes_scan() -> tuple[Scan | None, list[str]]:
    try:
        scan = scan_plugin()
    except ImportError as error:
        return None, [f"Hermes is installed, but its scanner failed to load: {error}"]
    return scan, ["Hermes would not install the directory plugin"] if scan and not scan.allowed else []


def _scan_line(scan: Scan) -> str:
    installing = "allowed" if scan.allowed else "not allowed"
    return f"Hermes plugin scan: {scan.verdict}, installing {installing}, {counted(scan.findings, 'finding')}"


def _result_lines(results: Iterable[PackResult]) -> Iterable[str]:
    for result in results:
        yield f"{result.name}: {_passed(len(result.rules), len(result.missed))}"
        for rule, problems in result.missed.items():
            yield from (f"  MISSED {rule}: {problem}" for problem in problems)
        for rule, problems in result.unproven.items():
            if rule not in result.missed:
                yield from (f"  UNPROVEN {rule}: {problem}" for problem in problems)
        for survivor in result.survivors:
            yield f"  SURVIVED {survivor.rule} at {survivor.place}: {survivor.change}"
            yield f"    missing: {survivor.missing}"
