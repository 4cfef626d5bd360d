"""Defines the agent tool `wireproof_audit`. The run is imported lazily, so that listing tools is quick."""

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, report_tool


@report_tool
def wireproof_audit(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.lib.run.functions import audit
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "audit", arguments, takes_contract=False)
    return run.answer(audit(*run.traffic(), packs=run.setting("packs"), jobs=1, engine=engine))
