"""Defines the agent tool `wireproof_drift`. The run is imported lazily, so that listing tools is quick."""

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, report_tool


@report_tool
def wireproof_drift(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.lib.run.functions import drift
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "drift", arguments)
    choices = {name: run.setting(name) for name in ("servers", "webhooks", "packs")}
    return run.answer(
        drift(run.contract(), *run.traffic(), jobs=1, roots=allowed_roots(), engine=engine, **choices)
    )
