"""The agent tools `wireproof_explain` and `wireproof_selftest`, which show and prove rules."""

from pathlib import Path

from msgspec import to_builtins

from wireproof import Engine, InputError, ToolError, load_document
from wireproof_plugins.builtin.rules.reference import explain_name, overview, rule_list
from wireproof_plugins.lib.base.json_values import as_object
from wireproof_plugins.lib.tools.calls import Json, own_tool, readable_file
from wireproof_plugins.lib.tools.excerpts import Excerpter
from wireproof_plugins.lib.tools.runs import ToolRun

_OFFLINE_PIPELINES = "traffic", "contract", "contract-change", "surface", "http-tools"
_ROOM_OF_A_LIST = 8_000


@own_tool
def wireproof_explain(engine: Engine, arguments: Json) -> Json:
    problems: list[str] = []
    name = arguments.get("rule")
    known = list(ToolRun(engine, "explain", arguments).config.known_packs((), problems.append))
    if name is None:
        packs = "".join(f"  {pack.name}: {pack.description.strip()}\n" for pack in known)
        return {"text": f"Packs. Give the name of one to list its rules.\n{packs}\n{overview(engine)}"}
    try:
        # A few packs share their name with a subject kind, and then the answer has both.
        listed = [rule_list(pack) for pack in known if pack.name == name][:1]
        explained = [explain_name(engine, name, known)] if name in engine.subjects or not listed else []
    except InputError as error:
        raise ToolError("; ".join([str(error), *problems]), field="rule") from None
    return {"text": "\n".join(explained + listed)}


@own_tool
def wireproof_selftest(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.rules.proof import prove_pack

    # The pack is loaded anew, since the agent edits it between calls.
    pack = engine.pack(_readable_pack(arguments["pack"]), reload=True)
    for sample in pack.baselines.values():
        if sample.pipeline not in _OFFLINE_PIPELINES:
            problem = f"the pipeline '{sample.pipeline}' may use the network; run `wireproof selftest`"
            raise ToolError(problem, field="pack")
    result, excerpter = prove_pack(engine, pack, strict=True, mutate=True, map_over=map), Excerpter()
    missed = [f"{rule}: {problem}" for rule, problems in result.missed.items() for problem in problems]
    return {
        "proven": not (missed or result.problems or result.survivors),
        "rules": len(result.rules),
        "mutants": result.mutants,
        "problems": excerpter.items("problems", result.problems + missed, _ROOM_OF_A_LIST),
        "survivors": excerpter.items("survivors", to_builtins(result.survivors), _ROOM_OF_A_LIST),
        "cut": list(excerpter.notes),
    }


def _readable_pack(name: str) -> Path:
    """Return a pack's folder, if every file that loading it would read is under the allowed roots."""
    manifest_file = readable_file(f"{name}/pack.yaml", "pack")
    folder, manifest = manifest_file.parent.absolute(), as_object(load_document(manifest_file))
    included = manifest.get("include")
    samples = (as_object(sample).get("file") for sample in as_object(manifest.get("baselines")).values())
    for file in (*folder.rglob("*.rules"), *(included if isinstance(included, list) else ()), *samples):
        if isinstance(file, str | Path):  # Loading the pack says what is wrong with anything else.
            readable_file(str(folder / file), "pack")
    return manifest_file.parent
