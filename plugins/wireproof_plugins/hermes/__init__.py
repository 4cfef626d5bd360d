"""The plugin for Hermes Agent, which offers it every tool that wireproof's plugins declare."""

import logging
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from wireproof import Engine, Tool
from wireproof_plugins.lib.tools.calls import call, internal_error


def register(ctx: Any) -> None:
    """Register the tools with Hermes, which calls this when it loads the plugin."""
    engine = Engine()
    tools, problems = engine.tools.usable()
    for problem in engine.problems + problems:
        logging.getLogger(__name__).warning(problem)
    if not tools:
        raise ImportError("wireproof can be imported but has no plugins; install it with pip")
    for name, tool in tools.items():
        ctx.register_tool(
            name=name,
            toolset="wireproof",
            schema={"name": name, "description": tool.description, "parameters": _parameters(tool)},
            handler=_handler(engine, tool),
            description=tool.description,
        )


def _parameters(tool: Tool) -> dict[str, Any]:
    """Return the tool's input schema, changed so that no string argument admits null.

    Where one does, Hermes turns the string "null" into `None`, so an opaque origin would become no origin.
    """
    parameters = deepcopy(dict(tool.input_schema))
    for argument in parameters.get("properties", {}).values():
        match argument:
            case {"type": ["string", "null"] | ["null", "string"]}:
                argument["type"] = "string"
    return parameters


def _handler(engine: Engine, tool: Tool) -> Callable[..., str]:
    def handle(args: dict[str, Any], **_context: Any) -> str:
        try:
            return call(engine, tool, args).text
        except Exception as error:  # Hermes shows the model whatever is raised, so traffic must not be in it.
            raise RuntimeError(internal_error(error)) from None

    return handle
