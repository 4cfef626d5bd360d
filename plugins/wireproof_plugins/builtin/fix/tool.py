"""The agent tool `wireproof_fix`. Its imports are lazy, so that listing the tools stays quick."""

from wireproof import Engine, ToolError
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.tools.calls import Json, allowed_roots, own_tool


@own_tool
def wireproof_fix(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.fix.loop import fix
    from wireproof_plugins.builtin.fix.output import to_json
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
    whole = to_json(
        fix(inputs, kinds=arguments.get("allow", ()), ids=arguments.get("ids", ()), regrade=regrade)
    )
    lines = whole["diff"].split("\n")[:-1]
    return {
        **{key: whole[key] for key in ("failures", "complete", "caution")},
        "counts": {"edits": len(whole["edits"]), "left": len(whole["left"]), "diff": len(lines)},
        "diff": "".join(f"{line}\n" for line in cutter.page("diff", lines, 16_000)),
        "edits": cutter.page("edits", whole["edits"], 4_000),
        "left": cutter.page("left", whole["left"], 6_000),
        "cut": list(cutter.notes),
        "next": cutter.next,
    }
