"""wireproof's own agent tools. Listing them imports no pipeline."""

from collections.abc import Callable
from typing import Any

from wireproof import Engine, InputError, Rule, Tool, ToolError, nearest
from wireproof_plugins.agent.excerpts import diff_excerpt, drift_excerpt
from wireproof_plugins.agent.files import allowed_roots, readable_file
from wireproof_plugins.cli.reference import explain_kind, explain_rule
from wireproof_plugins.scope import Scope
from wireproof_schemas import load_schema

Json = dict[str, Any]


def _tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    """The tool whose schemas bear the handler's name. The input schema holds its description."""
    arguments = load_schema(f"tools/{handler.__name__}.input")
    return Tool(
        description=arguments.pop("description"),
        input_schema=arguments,
        output_schema=load_schema(f"tools/{handler.__name__}.output"),
        handler=handler,
    )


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
    name = arguments["rule"]
    if name in engine.subjects:
        return {"text": explain_kind(name, engine.subjects[name])}
    rules: dict[str, Rule] = {}
    problems = ""
    for pack in engine.packs:
        try:
            rules |= {rule.id: rule for rule in engine.pack(pack).rules}
        except InputError as error:
            problems += f" ({error})"
        if name.upper() in rules:
            return {"text": explain_rule(rules[name.upper()])}
    hint = nearest(name.upper(), rules) or nearest(name, engine.subjects)
    raise ToolError(f"no rule or subject kind is named '{name}'{hint}{problems}", field="rule")


@_tool
def wireproof_scope_check(engine: Engine, arguments: Json) -> Json:
    return Scope(arguments["allow"], arguments.get("deny", ())).check(arguments["target"])._asdict()
