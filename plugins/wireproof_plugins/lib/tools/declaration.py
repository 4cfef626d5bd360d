"""Declares a built-in tool from the schemas that bear its name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wireproof import Engine, Tool
from wireproof_schemas import load_schema

Json = dict[str, Any]


def built_in_tool(name: str, handler: Callable[[Engine, Json], Json], output: str = "") -> Tool:
    """The input schema holds the tool's description. `output` names a schema that tools share."""
    arguments = load_schema(f"tools/{name}.input")
    return Tool(
        description=arguments.pop("description"),
        input_schema=arguments,
        output_schema=load_schema(f"tools/{output or name}.output"),
        handler=handler,
        read_only=True,
    )


def own_tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    """The tool that is named as its handler is."""
    return built_in_tool(handler.__name__, handler)


def report_tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    """A tool whose handler returns `ToolRun.answer`. It also takes arguments that page and filter."""
    tool = built_in_tool(handler.__name__, handler, "wireproof_drift")
    arguments = dict(tool.input_schema)
    arguments["properties"] = arguments["properties"] | load_schema("tools/report_arguments")["properties"]
    return replace(tool, input_schema=arguments)
