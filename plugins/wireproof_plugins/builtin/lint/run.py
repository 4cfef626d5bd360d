"""Judges one contract, for the command, the agent tool and the mutation harness."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from wireproof import Engine, Evidence, Ledger, Report, Rulebook
from wireproof_plugins.lib.contract_facts.building import subjects_of, unreadable_operations
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.api import Contracts, apis_of
from wireproof_plugins.lib.run.api_reports import join_apis
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS, traffic_kinds


def lint_rulebook(engine: Engine, packs: Sequence[str | Path] = ()) -> Rulebook:
    on_traffic = {*CONTRACT_SUBJECTS, *traffic_kinds(engine)}
    return engine.rulebook(packs, LINT_SUBJECTS, defaults=["contract"], aside=on_traffic)


def judge_contract(rulebook: Rulebook, source: ContractSource) -> Report:
    contract = source.contract()
    ledger = Ledger(rulebook)
    for subject in subjects_of(contract, rulebook):
        ledger.record_whole(subject)
    gaps = [f"expected a readable {name}: {why}" for name, why in unreadable_operations(contract).items()]
    coverage = Coverage(not gaps, exhaustive=True, gaps=gaps)
    report = ledger.report(coverage, partial(Evidence, source.name))
    sites = {outcome.contract for outcome in report.findings + report.unverified if outcome.contract}
    placed = source.with_lines(contract, sites)
    # Each defect is a finding here, so the checks that it leaves undecided need not trip the gate as well.
    return report.with_outcomes(
        replace(
            outcome,
            actionable=False,
            contract=outcome.contract and placed.get(outcome.contract, outcome.contract),
        )
        for outcome in report.outcomes
    )


def judge_contracts(
    rulebook: Rulebook, contracts: Contracts, source_of: Callable[[str | Path], ContractSource]
) -> Report:
    """Judge a lone contract, or each of the config's."""
    judged = (api for api in apis_of(contracts) if api.is_judged)
    return join_apis({api.name: judge_contract(rulebook, source_of(api.contract)) for api in judged})


def judge_sample(engine: Engine, rulebook: Rulebook, sample: Any) -> Report:
    """Judge a pack's sample, which is a contract."""
    with TemporaryDirectory() as folder:
        return judge_contract(rulebook, ContractSource.of_document(sample, Path(folder), "contract"))
