"""The agent tool `wireproof_explain`. It is apart from the commands so that neither imports the other."""

from wireproof import Engine, InputError, ToolError
from wireproof_plugins.builtin.rules.reference import explain_name
from wireproof_plugins.lib.tools.calls import Json, own_tool
from wireproof_plugins.lib.tools.runs import ToolRun


@own_tool
def wireproof_explain(engine: Engine, arguments: Json) -> Json:
    problems: list[str] = []
    known = ToolRun(engine, "explain", arguments).config.known_packs((), problems.append)
    try:
        return {"text": explain_name(engine, arguments["rule"], known)}
    except InputError as error:
        raise ToolError("; ".join([str(error), *problems]), field="rule") from None
