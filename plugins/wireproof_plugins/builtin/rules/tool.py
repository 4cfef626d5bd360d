"""The agent tool `wireproof_explain`. It is apart from the commands so that neither imports the other."""

from wireproof import Engine, InputError, ToolError
from wireproof_plugins.builtin.rules.reference import explain_name, installed_packs
from wireproof_plugins.lib.tools.calls import Json, own_tool


@own_tool
def wireproof_explain(engine: Engine, arguments: Json) -> Json:
    problems: list[str] = []
    try:
        return {"text": explain_name(engine, arguments["rule"], installed_packs(engine, problems.append))}
    except InputError as error:
        raise ToolError("; ".join([str(error), *problems]), field="rule") from None
