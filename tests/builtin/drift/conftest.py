import json

import pytest

from builders import ENGINE, har
from support import cli_runner


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command in this process, in a folder of its own. `given` writes its contract and capture."""
    monkeypatch.chdir(tmp_path)

    def invoke(name, *arguments, stdin=None):
        runner = cli_runner()
        options = {"obj": ENGINE, "input": stdin, "catch_exceptions": False, "standalone_mode": False}
        return runner.invoke(ENGINE.commands[name], list(map(str, arguments)), **options)

    def given(document, *entries):
        (tmp_path / "openapi.json").write_text(json.dumps(document, indent=1))
        (tmp_path / "traffic.har").write_text(json.dumps(har(*entries)))
        return "openapi.json", "traffic.har"

    invoke.given = given
    return invoke
