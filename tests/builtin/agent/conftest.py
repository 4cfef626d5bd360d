import json
import os
import shutil
from contextlib import chdir

import pytest

from support import ROOT
from wireproof_plugins.lib.tools.calls import call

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


@pytest.fixture
def calls(engine, tmp_path):
    """Good arguments for every built-in tool, with their files in `tmp_path`."""
    shutil.copytree(ROOT / "docs/examples/bookshop", tmp_path, dirs_exist_ok=True)
    (tmp_path / "before.json").write_text('{"tools": [{"name": "echo"}]}')
    (tmp_path / "after.json").write_text('{"tools": []}')
    shutil.copytree(ROOT / "docs/examples/house-style", tmp_path / "house")
    now = "2026-01-01T00:00:00Z"
    fetch = {"method": "GET", "url": "https://api.test/", "origin": "null", "response": {"status": 200}}
    table = {
        "cache_evaluate": {
            "now": now,
            "stored": {"stored_at": now, "headers": {"Cache-Control": "max-age=9"}},
        },
        "conditional_evaluate": {
            "method": "GET",
            "request_headers": {"If-None-Match": '"a"'},
            "resource": {"etag": '"a"'},
        },
        "cors_evaluate": fetch | {"is_preflight": False},
        "cors_simulate_fetch": fetch,
        "vary_match": {
            "cached": {"vary": "*", "request_headers_at_store": {}},
            "incoming": {"request_headers": {}},
        },
        "wireproof_audit": {"traffic": "traffic.har", "packs": ["http"]},
        "wireproof_breaking": {"old": "openapi.yaml", "new": "openapi.yaml", "traffic": "traffic.har"},
        "wireproof_diff": {"before": "before.json", "after": "after.json"},
        "wireproof_drift": {"contract": "openapi.yaml", "traffic": "traffic.har"},
        "wireproof_explain": {"rule": "RS-005"},
        "wireproof_fix": {"contract": "openapi.yaml", "traffic": "traffic.har", "allow": ["types"]},
        "wireproof_lint": {"contract": "openapi.yaml"},
        "wireproof_scope_check": {"target": "api.test", "allow": ["*.test"]},
        "wireproof_selftest": {"pack": "house"},
    }
    assert list(table) == list(engine.tools)
    return table


@pytest.fixture
def answers(engine, calls, tmp_path):
    """What every door must answer to `calls`."""
    with chdir(tmp_path):
        direct = {name: call(engine, engine.tools[name], arguments) for name, arguments in calls.items()}
    assert not any(answer.is_error for answer in direct.values()), direct
    return [json.loads(answer.text) for answer in direct.values()]
