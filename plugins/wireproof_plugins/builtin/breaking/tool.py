"""The agent tool `wireproof_breaking`. It reads files only, and never runs git."""

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, readable_file, report_tool


@report_tool
def wireproof_breaking(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.breaking.run import breaking_rulebook, judge_change
    from wireproof_plugins.lib.openapi.sources import ContractSource
    from wireproof_plugins.lib.tools.runs import ToolRun

    run = ToolRun(engine, "breaking", arguments, takes_contract=False)
    files = (readable_file(arguments[field], field) for field in ("old", "new"))
    old, new = (ContractSource.of_file(file, allowed_roots()) for file in files)
    traffic = run.traffic() if "traffic" in arguments else []  # The config's would soften failures.
    rulebook = breaking_rulebook(engine, run.setting("packs"))
    return run.answer(judge_change(engine, rulebook, old, new, traffic, run.setting("servers"), jobs=1))
