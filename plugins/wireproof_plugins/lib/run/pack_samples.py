"""The `traffic` pipeline, which judges a pack's sample: named exchanges, and perhaps a `contract`.

It writes them to real files, so that a rule is proved by the same code that a user runs.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wireproof import Engine, InputError, Report, Rulebook
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs
from wireproof_plugins.lib.traffic.har_writer import har_of


def judge_sample(engine: Engine, rulebook: Rulebook, sample: Any) -> Report:
    if not isinstance(sample, dict):
        raise InputError("a traffic sample is a mapping from names to exchanges")
    with TemporaryDirectory() as folder:
        home = Path(folder)
        traffic = home / "traffic.har"
        traffic.write_text(
            har_of(exchange for name, exchange in sample.items() if name != "contract"), "utf-8"
        )
        apis = []
        if "contract" in sample:
            (home / "contract").write_text(json.dumps(sample["contract"]), "utf-8")
            apis = [Api("contract", home=home, roots=[home])]
        return run(Inputs(engine, apis, [traffic], packs=rulebook, jobs=1)).report
