"""The `traffic` pipeline: a baseline of named exchanges, and perhaps a `contract`, judged as real files."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wireproof import Engine, InputError, Report, Rulebook
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Api, Inputs
from wireproof_plugins.lib.traffic.har_writer import har_of


def judge_sample(engine: Engine, rulebook: Rulebook, baseline: Any) -> Report:
    if not isinstance(baseline, dict):
        raise InputError("a traffic baseline is a mapping from names to exchanges")
    with TemporaryDirectory() as folder:
        home = Path(folder)
        traffic = home / "traffic.har"
        traffic.write_text(
            har_of(exchange for name, exchange in baseline.items() if name != "contract"), "utf-8"
        )
        api = None
        if "contract" in baseline:
            (home / "contract").write_text(json.dumps(baseline["contract"]), "utf-8")
            api = Api("contract", home=home)
        return run(Inputs(engine, api, [traffic], packs=rulebook, jobs=1)).report
