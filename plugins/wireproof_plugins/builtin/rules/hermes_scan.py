"""Runs Hermes' own scanner on the directory plugin, as its installer would."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

PLUGIN_FOLDER = Path(__file__).parents[2] / "hermes" / "wireproof"


class Scan(Struct):
    scanner: str
    verdict: str
    allowed: bool
    findings: int


def scan_plugin(folder: Path = PLUGIN_FOLDER) -> Scan | None:
    """`None` where Hermes is not installed. Raises `ImportError` if it has no scanner."""
    if not find_spec("hermes_cli"):  # without Hermes, a package named `tools` is someone else's
        return None
    if find_spec("tools.plugin_guard"):
        guard = import_module("tools.plugin_guard")
        result, judge = guard.scan_plugin(folder), guard.should_allow_plugin_install
    else:  # 0.19 has only the engine that the plugin scanner grew from
        guard = import_module("tools.skills_guard")
        result, judge = guard.scan_skill(folder), guard.should_allow_install
    allowed, _reason = judge(result)
    return Scan(guard.__name__, result.verdict, bool(allowed), len(result.findings))
