"""Through the real loader of Hermes Agent, which lives in an environment of its own with wireproof."""

import json
import os
import shutil
import subprocess

import pytest

from support import ROOT
from wireproof import load_document
from wireproof_plugins.builtin.rules.selftest import PLUGIN_FOLDER

HERMES = ROOT / ".venv-hermes"
needs_hermes = pytest.mark.skipif(
    not (HERMES / "bin/python").exists(), reason="needs hermes-agent and wireproof in .venv-hermes"
)

CONFIG = """
plugins: {enabled: [wireproof]}
security: {allow_lazy_installs: false}
computer_use: {cua_telemetry: false}
"""
LOAD = """
import json, site, sys

def offline(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen"):
        raise PermissionError(event)

sys.addaudithook(offline)
site.addsitedir(sys.argv[1])
from hermes_cli.plugins import discover_plugins, get_plugin_manager
from model_tools import handle_function_call
from tools.registry import registry

discover_plugins()
[row] = (row for row in get_plugin_manager().list_plugins() if row["name"] == "wireproof")
definitions = registry.get_definitions(set(registry.get_tool_names_for_toolset("wireproof")))
answers = [json.loads(handle_function_call(*call, task_id="t")) for call in json.loads(sys.argv[2])]
print(json.dumps([row, [tool["function"] for tool in definitions], answers]))
"""


@pytest.fixture
def python(tmp_path):
    """Runs Hermes' Python with a fresh home."""
    (tmp_path / "config.yaml").write_text(CONFIG)

    def output(*arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HERMES_HOME": str(tmp_path)}
        command = [HERMES / "bin/python", *arguments]
        result = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120
        )
        assert result.stdout, result.stderr
        return result.stdout

    return output


@pytest.fixture
def load(python, tmp_path):
    def loaded(form, calls=()):
        """Loads the plugin from a view of the environment that holds only what `form` should have."""
        (site := tmp_path / "site").mkdir()
        for item in HERMES.glob("lib/*/site-packages/*"):
            if "wireproof" in item.name and form == "missing":
                continue
            if item.match("wireproof-*.dist-info") and form == "user":
                points = shutil.copytree(item, site / item.name) / "entry_points.txt"
                points.write_text(points.read_text().replace("hermes_agent.plugins", "unused"))
            else:
                (site / item.name).symlink_to(item)
        if form != "entrypoint":
            shutil.copytree(PLUGIN_FOLDER, tmp_path / "plugins/wireproof")
        return json.loads(python("-S", "-c", LOAD, site, json.dumps(calls)))

    return loaded


@needs_hermes
@pytest.mark.parametrize("form", ["entrypoint", "user"])
def test_hermes_loads_and_calls_every_tool(engine, load, calls, answers, form):
    row, definitions, (bad, *good) = load(form, [("wireproof_drift", {}), *calls.items()])
    assert (row["source"], row["enabled"], row["error"]) == (form, True, None)
    assert [
        (tool["name"], tool["description"], tool["parameters"].get("required")) for tool in definitions
    ] == [(name, tool.description, tool.input_schema.get("required")) for name, tool in engine.tools.items()]
    assert good == answers
    assert bad["error"]["field"] == "contract"


def test_the_manifest_lists_every_tool(engine):
    assert load_document(PLUGIN_FOLDER / "plugin.yaml")["provides_tools"] == list(engine.tools)


@needs_hermes
def test_the_directory_plugin_says_what_to_install(load):
    row, definitions, _ = load("missing")
    assert "the wireproof package is missing" in row["error"] and "pip install" in row["error"]
    assert not definitions


@needs_hermes
def test_selftest_prints_the_scan(python):
    assert "Hermes plugin scan: safe, installing allowed, 1 finding\n" in python(
        "-m", "wireproof", "selftest"
    )


@needs_hermes
def test_the_scan_can_refuse(python, tmp_path):
    folder = shutil.copytree(PLUGIN_FOLDER, tmp_path / "with-binary")
    (folder / "helper.exe").write_bytes(b"MZ")
    code = "from wireproof_plugins.builtin.rules.selftest import *\n"
    code += "print(scan_plugin(Path('with-binary')).allowed)"
    assert python("-c", code) == "False\n"
