"""wireproof's own agent tools. Listing them imports no pipeline."""

from collections.abc import Callable

from wireproof import Engine, InputError, Tool, ToolError, nearest
from wireproof_plugins.agent.declaration import Json, built_in_tool
from wireproof_plugins.agent.excerpts import diff_excerpt, drift_excerpt
from wireproof_plugins.agent.files import allowed_roots, readable_file
from wireproof_plugins.cli.reference import explanation, installed_packs
from wireproof_plugins.scope import Scope


def _tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    return built_in_tool(handler.__name__, handler)


@_tool
def wireproof_drift(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.drift.run import drift

    contract, traffic = (readable_file(arguments[field], field) for field in ("contract", "traffic"))
    servers, packs = arguments.get("servers", ()), arguments.get("packs", ())
    for index, pack in enumerate(packs):
        if pack != "all" and pack not in engine.packs:  # the engine would take it for a folder, anywhere
            problem = f"no installed pack is named '{pack}'{nearest(pack, engine.packs)}"
            raise ToolError(problem, field=f"packs[{index}]")
    return drift_excerpt(
        drift(contract, traffic, servers=servers, packs=packs, jobs=1, roots=allowed_roots(), engine=engine)
    )


@_tool
def wireproof_diff(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.diff.files import diff_files

    before, after = (readable_file(arguments[field], field) for field in ("before", "after"))
    return diff_excerpt(diff_files(engine, before, after))


@_tool
def wireproof_explain(engine: Engine, arguments: Json) -> Json:
    problems: list[str] = []
    try:
        return {"text": explanation(engine, arguments["rule"], installed_packs(engine, problems.append))}
    except InputError as error:
        raise ToolError("; ".join([str(error), *problems]), field="rule") from None


@_tool
def wireproof_scope_check(engine: Engine, arguments: Json) -> Json:
    return Scope(arguments["allow"], arguments.get("deny", ())).check(arguments["target"])._asdict()
