"""Declares the pytest plugin's flags and ini keys, and tells whether a run turns the plugin on.

Every pytest run loads this module, so it imports nothing from wireproof.
"""

import os
from pathlib import Path
from typing import Any

import pytest

EXCUSE_MARKER = "wireproof_excuse"
_CONFIG_NAMES = ("wireproof.yaml", "wireproof.yml")
# Each row holds the name after --wireproof-, the type of its ini key, its metavar and its help.
_SETTINGS: tuple[tuple[str, Any, str, str], ...] = (
    ("har", "string", "FILE", "Write the calls to a capture, which only you can read."),
    ("server", "linelist", "URL", "Where the API is really served. Repeatable."),
    ("overlay", "linelist", "FILE", "An OpenAPI Overlay to apply to the contract first. Repeatable."),
    ("pack", "linelist", "NAME|DIR", "Packs to use in place of the default ones. Repeatable."),
    ("baseline", "string", "FILE", "Accept the findings that this file lists."),
    ("report", "linelist", "FORMAT=FILE", "Write a report: json, sarif, junit, markdown, html or text."),
    ("fail-on", "linelist", "LIST", "Gates: any, regressions, indeterminate."),
    ("min-coverage", "string", "PERCENT", "Fail if fewer operations are exercised."),
    ("config", "string", "FILE", "Settings. Default: wireproof.yaml."),
    ("strict", "bool", "", "Count a WARN as a FAIL."),
    ("soft-fail", "bool", "", "Report, but fail no test and no run."),
    ("verbose", "bool", "", "List all that the summary otherwise sums up."),
)
REPEATABLE = [name.replace("-", "_") for name, kind, _, _ in _SETTINGS if kind == "linelist"]
"""The flags that may be given more than once. The others collect lists too, so that a repeat can be refused.
"""


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("wireproof", "judging the tests' HTTP calls against an OpenAPI contract")
    purpose = "Judge the tests' HTTP calls against this file, or against what fixture:NAME returns."
    group.addoption("--wireproof", action="append", nargs="?", const="", metavar="CONTRACT", help=purpose)
    parser.addini("wireproof", purpose)
    group.addoption("--no-wireproof", action="store_true", help="Judge and record nothing, whatever is set.")
    for name, kind, metavar, purpose in _SETTINGS:
        action = "store_true" if kind == "bool" else "append"
        shape = {"metavar": metavar} if metavar else {}
        group.addoption(f"--wireproof-{name}", action=action, help=purpose, **shape)
        parser.addini(f"wireproof_{name.replace('-', '_')}", purpose, kind)
    group.addoption(
        "--wireproof-write-baseline",
        action="append",
        metavar="FILE",
        help="Record today's findings as accepted.",
    )


def is_turned_on(config: pytest.Config) -> bool:
    """True if a flag or the ini file turns the plugin on."""
    flags = config.option.wireproof is not None or any(config.option.wireproof_har or ())
    return bool(flags or config.getini("wireproof") or config.getini("wireproof_har"))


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
