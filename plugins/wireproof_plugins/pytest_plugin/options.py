"""Declares the pytest plugin's flags and ini keys, and tells whether a run turns the plugin on.

Every pytest run loads this module, so it imports nothing from wireproof.
"""

from __future__ import annotations

import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

EXCUSE_MARKER = "wireproof_excuse"
FIXTURE_PREFIX, FLAG_PREFIX = "fixture:", "--wireproof-"
_TEST_SUFFIXES = (".py", ".feature", ".ipynb", ".md", ".rst")
_CONFIG_NAMES = ("wireproof.yaml", "wireproof.yml")
# Each row holds the name after --wireproof-, the type of its ini key, its metavar and its help.
_SETTINGS: tuple[tuple[str, Any, str, str], ...] = (
    (
        "snapshot",
        "linelist",
        "FILE",
        "Fail on a breaking change since this copy of the contract. One per app.",
    ),
    ("har", "string", "FILE", "Save the calls as a HAR file that only you can read."),
    (
        "server",
        "linelist",
        "URL",
        "The base URL that the tests call, if the contract has another. Repeatable.",
    ),
    ("overlay", "linelist", "FILE", "An OpenAPI Overlay to apply to the contract first. Repeatable."),
    (
        "pack",
        "linelist",
        "NAME|DIR",
        "Rule packs to use instead of the defaults; +NAME adds one. Repeatable.",
    ),
    ("baseline", "string", "FILE", "Accept the failures that this file lists."),
    ("report", "linelist", "FORMAT=FILE", "Write a report: json, sarif, junit, markdown, html or text."),
    ("fail-on", "linelist", "LIST", "What fails the run: any, regressions or indeterminate."),
    ("min-coverage", "string", "PERCENT", "Fail if the tests call a smaller share of the operations."),
    ("config", "string", "FILE", "Settings. Default: wireproof.yaml."),
    ("strict", "bool", "", "Count a WARN as a FAIL."),
    ("soft-fail", "bool", "", "Print the report, but do not fail a test or the run."),
    ("verbose", "bool", "", "List everything, instead of summaries."),
)
REPEATABLE = [name.replace("-", "_") for name, kind, _, _ in _SETTINGS if kind == "linelist"]
"""The flags that may be given more than once. The others collect lists too, so that a repeat can be refused.
"""


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("wireproof", "checking the tests' HTTP calls against an OpenAPI contract")
    purpose = "Check the tests' HTTP calls against the app's own contract, this file, or fixture:NAME."
    group.addoption("--wireproof", action="append", nargs="?", const="", metavar="CONTRACT", help=purpose)
    parser.addini("wireproof", purpose)
    group.addoption(
        "--no-wireproof", action="store_true", help="Turn wireproof off, whatever the settings say."
    )
    for name, kind, metavar, purpose in _SETTINGS:
        action = "store_true" if kind == "bool" else "append"
        shape = {"metavar": metavar} if metavar else {}
        group.addoption(FLAG_PREFIX + name, action=action, help=purpose, **shape)
        parser.addini(f"wireproof_{name.replace('-', '_')}", purpose, kind)
    group.addoption(
        "--wireproof-write-baseline",
        action="append",
        metavar="FILE",
        help="Write the current failures to this file, to accept them.",
    )
    group.addoption(
        "--wireproof-update-snapshot",
        action="store_true",
        help="Write the app's contract to the --wireproof-snapshot file.",
    )


def in_pytests_words(message: str) -> str:
    """Return a message of the command line with each flag called what it is under pytest."""
    names = "|".join([*(name for name, *_ in _SETTINGS), "write-baseline"])
    message = re.sub(rf"(?<!\S)--({names})(?![\w.-])", rf"{FLAG_PREFIX}\1", message)
    return re.sub(r"(?<!\S)--webhook\b", "the config's 'webhooks'", message)


def separate_tests(arguments: list[str], *, are_modules: bool) -> list[str]:
    """Keep a bare `--wireproof` from taking the tests that follow it for a contract. Return those tests."""
    tests = []
    for at, (flag, following) in enumerate(pairwise(list(arguments))):
        if flag == "--wireproof" and names_tests(str(following), are_modules=are_modules):
            arguments[at] = "--wireproof="
            tests.append(following)
    return tests


def names_tests(text: str, *, are_modules: bool = False) -> bool:
    """True if an argument selects tests. With `--pyargs`, `are_modules` is true."""
    if not text or text.startswith(("-", FIXTURE_PREFIX)):
        return False
    is_module = are_modules and not os.path.isfile(text)  # noqa: PTH113
    return is_module or "::" in text or text.endswith(("/", *_TEST_SUFFIXES)) or os.path.isdir(text)  # noqa: PTH112


def is_turned_on(config: pytest.Config) -> bool:
    """True if a flag or the ini file turns the plugin on."""
    option = config.option
    files = *(option.wireproof_har or ()), *(option.wireproof_snapshot or ())
    flags = option.wireproof is not None or option.wireproof_update_snapshot or any(files)
    return flags or any(map(config.getini, ("wireproof", "wireproof_har", "wireproof_snapshot")))


def default_config(config: pytest.Config) -> Path | None:
    """Return the wireproof config file to use when pytest is given none."""
    if named := os.environ.get("WIREPROOF_CONFIG"):
        return Path(named)
    folders = config.invocation_params.dir, config.rootpath
    return next((file for home in folders for name in _CONFIG_NAMES if (file := home / name).is_file()), None)


def config_may_turn_on(config: pytest.Config) -> bool:
    """True if a wireproof config file might turn the plugin on, and so is worth parsing."""
    if config.option.wireproof_config or config.getini("wireproof_config"):
        return True
    file = default_config(config)
    # With the zero bytes removed, the word is found in UTF-16 too.
    return bool(file and file.is_file() and b"pytest" in file.read_bytes().replace(b"\0", b""))
