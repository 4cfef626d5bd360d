"""Prints each dependency of wireproof pinned to the lowest version that it admits, for `pip install -r`."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for dependency in project["dependencies"]:
    print(dependency.replace(">=", "==", 1))
