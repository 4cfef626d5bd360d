"""Judges one contract, for the command, the agent tool and the mutation harness."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from wireproof import Engine, Evidence, Ledger, Report, Rulebook, Subject
from wireproof_plugins.builtin.lint.declarations import DeclarationBuilder
from wireproof_plugins.builtin.lint.objects import objects_of
from wireproof_plugins.builtin.lint.parts import parts_of
from wireproof_plugins.builtin.lint.plugin import LINT_SUBJECTS
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.coverage import Coverage


def lint_rulebook(engine: Engine, packs: Sequence[str | Path] = ()) -> Rulebook:
    return engine.rulebook(packs, LINT_SUBJECTS, defaults=["contract"])


def judge_contract(rulebook: Rulebook, source: ContractSource) -> Report:
    contract = source.contract()
    entries = list(objects_of(contract))
    declarations = DeclarationBuilder(contract, entries)
    subjects: dict[str, Callable[[], Iterable[Subject]]] = {
        "contract_part": partial(parts_of, contract, entries),
        "contract_operation": declarations.operations,
        "contract_parameter": declarations.parameters,
        "contract_response": declarations.responses,
        "contract_property": declarations.properties,
    }
    ledger = Ledger(rulebook)
    for kind in sorted(rulebook.kinds & subjects.keys()):
        for subject in subjects[kind]():
            ledger.record_whole(subject)
    # A rule of style would pass over an operation that cannot be read.
    gaps = [
        f"expected a readable {operation.name}: {operation.unread.reason}"
        for operation in contract.operations
        if operation.unread is not None
    ]
    coverage = Coverage(not gaps, exhaustive=True, gaps=gaps)
    report = ledger.report(coverage, partial(Evidence, source.name))
    sites = {outcome.contract for outcome in report.findings + report.unverified if outcome.contract}
    placed = source.with_lines(contract, sites)
    return report.with_outcomes(
        replace(outcome, contract=placed.get(outcome.contract, outcome.contract))
        if outcome.contract
        else outcome
        for outcome in report.outcomes
    )


def judge_sample(engine: Engine, rulebook: Rulebook, sample: Any) -> Report:
    """Judge a pack's sample, which is a contract."""
    with TemporaryDirectory() as folder:
        return judge_contract(rulebook, ContractSource.of_document(sample, Path(folder), "contract"))
