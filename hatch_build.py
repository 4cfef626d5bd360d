"""Parses the built-in packs while the package is built, so that a run need not set up a parser.

Run as a script, it refreshes the files in a checkout. Without them wireproof works, but starts more slowly.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parent
PACKS = ROOT / "rulepacks/wireproof_rulepacks"


def write_parsed_packs(target: Path) -> None:
    """Write the parsed form of each built-in pack into a folder of the pack's name under `target`."""
    sys.path[:0] = [str(ROOT / "core"), str(ROOT / "schemas")]  # the package is not installed yet
    from wireproof.packs import PARSED_FILE, parse_pack

    for manifest in PACKS.glob("*/pack.yaml"):
        folder = target / manifest.parent.name
        folder.mkdir(exist_ok=True)
        (folder / PARSED_FILE).write_bytes(parse_pack(manifest.parent))


class ParsePacksHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = TemporaryDirectory()
        if version == "editable":  # the packs will be read from the checkout
            write_parsed_packs(PACKS)
        else:
            write_parsed_packs(Path(self._scratch.name))
            build_data["force_include"][self._scratch.name] = PACKS.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


if __name__ == "__main__":
    write_parsed_packs(PACKS)
