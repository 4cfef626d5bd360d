"""The agent tool `wireproof_scope_check`, which tells whether a target is within an allowed scope."""

from wireproof import Engine
from wireproof_plugins.lib.base.scope import Scope
from wireproof_plugins.lib.tools.calls import Json, own_tool


@own_tool
def wireproof_scope_check(engine: Engine, arguments: Json) -> Json:
    return Scope(arguments["allow"], arguments.get("deny", ())).check(arguments["target"])._asdict()
