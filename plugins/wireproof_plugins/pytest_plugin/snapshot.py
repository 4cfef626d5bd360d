"""Holds a generated contract to its committed copy by the rules of `breaking`, or writes that copy."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from wireproof import Engine, Evidence, InputError, Report, load_document
from wireproof_plugins.lib.base.storage import FileKind, check_output, holds_something, rewrite_files
from wireproof_plugins.lib.openapi.sources import ContractSource

UPDATE_FLAG = "--wireproof-update-snapshot"
_CHANGES = "contract-change"
"""The name of both the pack and the pipeline that `breaking` offers through the hooks."""


def stable_json(document: Any) -> str:
    """Return the same text for the same contract, in whatever order a framework built it."""
    return json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


@dataclass(frozen=True)
class Snapshot:
    """The committed copy of a contract, as it was when the run began."""

    file: Path
    is_updating: bool
    document: Any
    """It is `None` if the file has yet to be written."""

    @classmethod
    def open(cls, file: Path, *, is_updating: bool) -> "Snapshot":
        """Read the file, so that a mistake shows before any test runs."""
        if is_updating:
            check_output(file, FileKind.CONTRACT, UPDATE_FLAG)
        if holds_something(file):
            return cls(file, is_updating, load_document(file))
        if not is_updating:
            raise InputError(f"{file}: there is no snapshot yet; {UPDATE_FLAG} writes it")
        return cls(file, is_updating, None)

    @property
    def _paths(self) -> set[str]:
        paths = self.document.get("paths") if isinstance(self.document, dict) else None
        return set(paths) if isinstance(paths, dict) else set()

    def holds(self, generated: str) -> bool:
        """True if the copy is up to date with this JSON text."""
        return bool(self.document == json.loads(generated))

    def likeness(self, generated: str) -> tuple[int, bool]:
        """Return how many paths a generated contract shares with the copy, and whether it is the same."""
        shared = self._paths.intersection(json.loads(generated).get("paths") or ())
        return len(shared), self.holds(generated)

    def review(
        self,
        engine: Engine,
        source: ContractSource,
        generated: str,
        callers: Mapping[str, Sequence[Evidence]],
        *,
        is_picked: bool,
    ) -> tuple[Report | None, str]:
        """Write the copy or judge each change since. Return any report, and a note for the user.

        `callers` become the evidence of the changes that they meet, and never soften one. `is_picked` is true
        if the user picked the tests, which may then have called nothing but an app that they made up.
        """
        shared_paths, is_current = self.likeness(generated)
        if is_picked and shared_paths * 2 < len(self._paths):
            return None, f"{self.file} is left alone: the tests that ran called only some other app"
        if self.is_updating:
            self._write(json.loads(generated))
            return None, f"wrote the app's contract to {self.file}"
        if is_current:
            return None, f"{self.file} is up to date"
        sample = {"old": ContractSource(str(self.file), Path.cwd()), "new": source, "callers": callers}
        changes = engine.pipelines[_CHANGES](engine, engine.rulebook([_CHANGES]), sample)
        if changes.failures:
            return changes, f"the app breaks clients of {self.file}. If that is meant, add {UPDATE_FLAG}"
        return changes, f"{self.file} is behind the app's contract; {UPDATE_FLAG} writes it again"

    def _write(self, document: Any) -> None:
        if self.file.suffix in (".yaml", ".yml"):
            text = yaml.dump(document, Dumper=_QuotingDumper, allow_unicode=True)
        else:
            text = stable_json(document)
        rewrite_files({self.file: text.encode()})


class _QuotingDumper(yaml.SafeDumper):
    """Quotes text that starts like a number. YAML 1.2 reads `1e3` as one, though PyYAML would not."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = '"' if text.lstrip("+-.")[:1].isdigit() else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_QuotingDumper.add_representer(str, _QuotingDumper.represent_text)
