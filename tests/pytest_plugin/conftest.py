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

PREAMBLE = """
import pytest
from shop_app import app

def get(path):
    return app.test_client().get("/v1" + path)
"""


class Suite:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(Path(__file__).with_name("suite"), folder, dirs_exist_ok=True)

    def write(self, name, text):
        (file := self.folder / name).parent.mkdir(exist_ok=True)
        file.write_text((PREAMBLE if file.suffix == ".py" else "") + dedent(text))

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def run(self, *flags, cwd="."):
        """The exit status. `output` and `problems` then hold what it printed, and each test's failure."""
        results = self.folder / "junit.xml"
        results.write_text("<none/>")
        plugins = "-p", "wireproof", *(("-p", "xdist") if "-n" in flags else ())
        command = [sys.executable, "-B", "-m", "pytest", *plugins, f"--junitxml={results}", *flags]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment |= {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "NO_PROXY": "*",
            "PYTHONPATH": str(self.folder),
        }
        result = subprocess.run(
            command, cwd=self.folder / cwd, env=environment, capture_output=True, text=True, timeout=120
        )
        self.output = result.stdout + result.stderr
        self.problems = {
            case.attrib["name"]: problem.text
            for case in ElementTree.parse(results).iter("testcase")
            for problem in case
            if problem.tag in ("failure", "error")
        }
        return result.returncode


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


@pytest.fixture(scope="module")
def shared_suite(tmp_path_factory):
    return Suite(tmp_path_factory.mktemp("suite"))
