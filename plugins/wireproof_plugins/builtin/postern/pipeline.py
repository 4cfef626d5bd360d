"""The `postern` pipeline: a baseline describes a fake runner, which is checked as a real one would be."""

from typing import Any

from wireproof import Engine, Report, Rulebook
from wireproof_plugins.builtin.postern.check import check
from wireproof_plugins.builtin.postern.fake import fake_runner
from wireproof_plugins.builtin.postern.schemas import own_schemas
from wireproof_plugins.builtin.postern.script import read_script


def judge_baseline(engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    script = read_script(baseline, rulebook.packs[0].folder / "baselines")
    with fake_runner(script) as runner:
        return check(engine, runner.url, rulebook, script.check, own_schemas())
