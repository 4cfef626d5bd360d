import os

import pytest

PLUGIN = """
from wireproof import InputError, Tool, ToolError, hookimpl

HOP = {
    "type": "object",
    "required": ["status"],
    "additionalProperties": False,
    "properties": {"status": {"type": "integer", "minimum": 100}, "url": {"type": ["string", "null"]}},
}
INPUT = {
    "type": "object",
    "required": ["text"],
    "additionalProperties": False,
    "properties": {
        "text": {"type": "string"},
        "hops": {"type": "array", "items": HOP},
        "fail": {"enum": ["tool", "input", "crash"]},
    },
}
OUTPUT = INPUT | {"properties": {"text": {"type": "string"}, "hops": {"type": "array"}}}
FAILURES = {
    "tool": ToolError("unreadable time", field="now", code="INVALID_TIME_FORMAT"),
    "input": InputError("a.har: empty"),
    "crash": KeyError("s3cret"),
}


def echo(engine, arguments):
    print("noise")
    if "fail" in arguments:
        raise FAILURES[arguments["fail"]]
    return arguments


@hookimpl
def wireproof_tools():
    tool = Tool(description="Echoes.", input_schema=INPUT, output_schema=OUTPUT, handler=echo)
    return {"echo": tool, "broken": "no_such_module:tool"}
"""


@pytest.fixture(scope="session")
def with_echo(tmp_path_factory):
    """An environment in which another plugin is installed, with a tool `echo` and one that cannot load."""
    site = tmp_path_factory.mktemp("site")
    (site / "echo_plugin.py").write_text(PLUGIN)
    (info := site / "echo-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: echo\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[wireproof]\necho = echo_plugin\n")
    return os.environ | {"PYTHONPATH": str(site)}
