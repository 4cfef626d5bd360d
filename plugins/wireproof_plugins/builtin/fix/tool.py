"""The agent tool `wireproof_fix`. Its imports are lazy, so that listing the tools stays quick."""

from wireproof import Engine, ToolError
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, own_tool


@own_tool
def wireproof_fix(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.fix.loop import fix
    from wireproof_plugins.builtin.fix.output import to_json
    from wireproof_plugins.lib.run.pipeline import run as run_traffic
    from wireproof_plugins.lib.run.setup import Inputs
    from wireproof_plugins.lib.tools.excerpts import Excerpter
    from wireproof_plugins.lib.tools.runs import ToolRun

    run, cutter = ToolRun(engine, "fix", arguments), Excerpter(arguments)
    choices = {name: run.setting(name) for name in ("servers", "webhooks", "packs")}
    inputs = Inputs.of(engine, run.contract(), run.traffic(), jobs=1, roots=allowed_roots(), **choices)
    if not inputs.api:
        names = some_of([api.name for api in inputs.apis], 20)
        raise ToolError(f"one contract is edited at a time, so name its API: {names}", field="contract")
    regrade = run.config.levels(choices["packs"]).apply
    ids = arguments.get("ids", ())
    if not ids and "baseline" in run.config.values:
        failures = run.gated(run_traffic(inputs).report).failures
        if ids := [found.id for found in failures if not found.accepted]:
            cutter.notes["only failures that the baseline lacks were tried; give ids for others"] = None
    fixed = fix(inputs, kinds=arguments.get("allow", ()), ids=ids, regrade=regrade)
    whole, diff = to_json(fixed), fixed.diff(relative_to=allowed_roots()[0])
    return {
        **{key: whole[key] for key in ("failures", "complete", "caution")},
        "counts": {"edits": len(whole["edits"]), "left": len(whole["left"]), "diff": diff.count("\n")},
        "diff": cutter.patch("diff", diff, 16_000),
        "edits": cutter.page("edits", whole["edits"], 4_000),
        "left": cutter.page("left", whole["left"], 6_000),
        "cut": list(cutter.notes),
        "next": cutter.next,
    }
