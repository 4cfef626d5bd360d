"""Finds the entry points of the installed distributions.

`importlib.metadata` does this too, but importing it takes a tenth of a small run.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from msgspec import Struct


class EntryPoint(Struct, frozen=True, order=True):
    group: str
    name: str
    value: str
    """A module, or `module:attribute`."""
    metadata: Path
    """The `.dist-info` or `.egg-info` folder that declares it."""

    def load(self) -> Any:
        module, _, attribute = self.value.partition(":")
        return resolve_name(f"{module}:{attribute}")

    def distribution(self) -> str:
        """Return the name of the distribution, as its author spells it."""
        from importlib.metadata import PathDistribution

        return PathDistribution(self.metadata).name


def entry_points(*groups: str) -> list[EntryPoint]:
    """Return the entry points in these groups, sorted by group and name."""
    found = []
    for folder in _metadata_folders():
        with suppress(OSError), open(f"{folder}/entry_points.txt", "rb") as file:  # noqa: PTH123
            group = ""
            for line in map(str.strip, file.read().decode(errors="replace").splitlines()):
                if line.startswith("["):
                    group = line.strip("[]")
                elif group in groups and "=" in line and not line.startswith("#"):
                    name, _, value = line.partition("=")
                    without_extras = "".join(value.partition("[")[0].split())
                    found.append(EntryPoint(group, name.strip(), without_extras, Path(folder)))
    return sorted(found)


def _metadata_folders() -> Iterator[str]:
    """Yield a folder for each distribution. Of two with one name, the first on `sys.path` hides the other."""
    seen = set()
    for place in sys.path:
        with suppress(OSError), os.scandir(place or os.curdir) as entries:
            for entry in entries:
                stem, _, suffix = entry.name.lower().rpartition(".")
                name = stem.partition("-")[0].replace(".", "_")
                if suffix in ("dist-info", "egg-info") and name not in seen:
                    seen.add(name)
                    yield entry.path
