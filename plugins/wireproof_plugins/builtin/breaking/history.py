"""Compares each configured contract with its version at a git revision, for `breaking --base`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wireproof import Engine, Report, Rulebook
from wireproof_plugins.builtin.breaking.run import judge_change, judge_sample
from wireproof_plugins.lib.command.revisions import ContractVersions
from wireproof_plugins.lib.run.api_reports import join_apis
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs


def judge_since(
    engine: Engine,
    rulebook: Rulebook,
    pairs: Sequence[ContractVersions],
    traffic: Sequence[str | Path] = (),
    **workers: Any,
) -> Report:
    """Judge every change since a git revision. A new API breaks nothing, and one that is gone does."""
    olds = [pair.old_api for pair in pairs]
    reached = _reached(Inputs(engine, olds, traffic, packs=Rulebook([]), **workers)) if traffic else ()
    reports = {}
    for name, old, new, own_servers in pairs:
        # An API that this traffic never reached may still have clients, so its breaks stay failures.
        calls = traffic if name in reached else ()
        others = [replace(api, is_judged=False) for api in olds if api.name != name]
        reports[name] = judge_change(engine, rulebook, old, new, calls, own_servers, others=others, **workers)
    return join_apis(reports)


def judge_job(engine: Engine, rulebook: Rulebook, job: Any) -> Report:
    """Run the pipeline `contract-change`: on a pack's sample, or on the `pairs` and `traffic` of `show`."""
    if isinstance(job, dict) and isinstance(pairs := job.get("pairs"), tuple):
        return judge_since(engine, rulebook, pairs, job["traffic"])
    return judge_sample(engine, rulebook, job)


def _reached(inputs: Inputs) -> list[str]:
    apis = Coverage.of(run(inputs).report).apis
    return [name for name, own in apis.items() if own.contract] if apis else [""]
