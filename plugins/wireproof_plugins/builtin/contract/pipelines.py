"""Judges the baselines of packs on contracts, as real files."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wireproof import Engine, InputError, Report, Rulebook
from wireproof_plugins.builtin.breaking.run import judge_change
from wireproof_plugins.builtin.lint.run import judge_contract
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.traffic.har_writer import har_of


def judge_one(engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    """The baseline is a contract."""
    with TemporaryDirectory() as folder:
        return judge_contract(rulebook, _saved(baseline, Path(folder), "contract"))


def judge_pair(engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    """The baseline has the contracts `old` and `new`, and may have `traffic`: exchanges by name."""
    if not (isinstance(baseline, dict) and {"old", "new"} <= baseline.keys()):
        raise InputError("a contract-change baseline is a mapping with the contracts 'old' and 'new'")
    with TemporaryDirectory() as folder:
        home, traffic = Path(folder), []
        if isinstance(exchanges := baseline.get("traffic"), dict):
            traffic.append(home / "traffic.har")
            traffic[0].write_text(har_of(exchanges.values()), "utf-8")
        old, new = (_saved(baseline[name], home, name) for name in ("old", "new"))
        return judge_change(engine, rulebook, old, new, traffic, jobs=1)


def _saved(contract: Any, home: Path, name: str) -> ContractSource:
    (home / name).write_text(json.dumps(contract), "utf-8")
    return ContractSource(name, home)
