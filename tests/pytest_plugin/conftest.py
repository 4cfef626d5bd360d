"""Runs a small suite under the installed plugin, in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import pytest

from support import IS_WINDOWS

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
ENVIRONMENT |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_PROXY": "*"}
PREAMBLE = """
import pytest
from shop_app import app

def get(path):
    return app.test_client().get("/v1" + path)
"""


class Suite:
    def __init__(self, folder, forker):
        self.folder, self._forker = folder, forker
        shutil.copytree(Path(__file__).with_name("suite"), folder, dirs_exist_ok=True)

    def write(self, name, text):
        (file := self.folder / name).parent.mkdir(exist_ok=True)
        file.write_text((PREAMBLE if file.suffix == ".py" else "") + dedent(text))

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def run(self, *flags, cwd=".", afresh=False):
        """The exit status. `output` and `problems` then hold what it printed, and each test's failure.

        Unless `afresh`, Flask and the whole plugin are imported before pytest starts.
        """
        afresh = afresh or not self._forker  # Windows cannot fork.
        results = self.folder / "junit.xml"
        results.write_text("<none/>")
        plugins = "-p", "wireproof", *(("-p", "xdist") if "-n" in flags else ())
        arguments = [*plugins, f"--junitxml={results}", *flags]
        status, self.output = (self._in_new_python if afresh else self._in_fork)(arguments, self.folder / cwd)
        self.problems = {
            case.attrib["name"]: problem.text
            for case in ElementTree.parse(results).iter("testcase")
            for problem in case
            if problem.tag in ("failure", "error")
        }
        return status

    def _in_new_python(self, arguments, cwd):
        command, environment = (
            [sys.executable, "-B", "-m", "pytest", *arguments],
            ENVIRONMENT | {"PYTHONPATH": str(self.folder)},
        )
        result = subprocess.run(
            command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120
        )
        return result.returncode, result.stdout + result.stderr

    def _in_fork(self, arguments, cwd):
        print(json.dumps([str(self.folder), str(cwd), arguments]), file=self._forker.stdin, flush=True)
        return int(self._forker.stdout.readline()), (self.folder / "output.txt").read_text()


@pytest.fixture(scope="session")
def forker():
    if IS_WINDOWS:
        yield None
        return
    command = sys.executable, "-B", Path(__file__).with_name("forker.py")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes) as process:
        yield process


@pytest.fixture
def suite(tmp_path, forker):
    return Suite(tmp_path, forker)


@pytest.fixture(scope="module")
def shared_suite(tmp_path_factory, forker):
    return Suite(tmp_path_factory.mktemp("suite"), forker)
