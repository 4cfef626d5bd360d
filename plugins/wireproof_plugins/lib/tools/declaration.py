"""Declares a built-in tool from the schemas that bear its name."""

from collections.abc import Callable
from typing import Any

from wireproof import Engine, Tool
from wireproof_schemas import load_schema

Json = dict[str, Any]


def built_in_tool(name: str, handler: Callable[[Engine, Json], Json]) -> Tool:
    """The input schema holds the tool's description."""
    arguments = load_schema(f"tools/{name}.input")
    return Tool(
        description=arguments.pop("description"),
        input_schema=arguments,
        output_schema=load_schema(f"tools/{name}.output"),
        handler=handler,
    )


def own_tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    """The tool that is named as its handler is."""
    return built_in_tool(handler.__name__, handler)
