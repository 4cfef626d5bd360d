"""Holds a contract with edits in memory, so that traffic can be judged against it before any file changes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wireproof import read_bytes
from wireproof_plugins.lib.base.json_values import json_equal, steps_of
from wireproof_plugins.lib.base.rewriting import SourceFile
from wireproof_plugins.lib.fixing.edits import ABSENT, Change, Put


@dataclass(frozen=True)
class DraftReader:
    """Reads a contract's files, taking the edited ones from memory. It can be sent to workers."""

    files: Mapping[str, bytes]
    """The content of the files that are held in memory, by absolute path."""
    home: Path = field(default_factory=Path.cwd)

    def __call__(self, path: Path) -> bytes:
        return self.files.get(os.path.normpath(self.home / path)) or read_bytes(path)


@dataclass(frozen=True)
class ContractDraft:
    """An immutable version of a contract. Its files go by the names that the contract gives them."""

    sources: Mapping[str, SourceFile]
    """The main file and every edited file, as they were before any edit."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """The parsed content of each edited file."""
    texts: Mapping[str, bytes] = field(default_factory=dict)
    """The text of each edited file, once `rendered` has made it."""

    def with_changes(self, changes: Iterable[Change]) -> "ContractDraft":
        """Return a draft with the changes made to its values. Call `rendered` to get their text."""
        sources, values, texts = dict(self.sources), dict(self.values), dict(self.texts)
        for change in changes:
            file = change.node.file
            if file.name not in sources:
                sources[file.name] = SourceFile(file.data, file.root.value)
            old = values.get(file.name, sources[file.name].value)
            values[file.name] = _with_change(old, steps_of(change.node.pointer), change)
            texts.pop(file.name, None)
        return ContractDraft(sources, values, texts)

    def rendered(self) -> "ContractDraft":
        """Return a draft that has the text of every edited file, or raise `UnwritableError`."""
        texts = {
            name: self.texts.get(name) or self.sources[name].edited_to(value)
            for name, value in self.values.items()
        }
        return ContractDraft(self.sources, self.values, texts)

    def value(self, name: str) -> Any:
        return self.values.get(name, self.sources[name].value)

    def reader(self) -> DraftReader:
        files = {name: self.texts.get(name, source.data) for name, source in self.sources.items()}
        return DraftReader({os.path.normpath(Path.cwd() / name): data for name, data in files.items()})

    def edited_files(self) -> Iterator[tuple[str, SourceFile, bytes]]:
        """Yield the name, the original and the new text of each file that differs."""
        for name, data in sorted(self.texts.items()):
            if not json_equal(self.values[name], self.sources[name].value):
                yield name, self.sources[name], data


def _with_change(value: Any, steps: list[str], change: Change) -> Any:
    """Return `value` with the change made at `steps`.

    The containers on the way are copied, because a YAML alias may share them with another place.
    """
    if not steps:
        return change.applied(value)
    key, *rest = steps
    if isinstance(value, list):
        item = _with_change(value[at := int(key)], rest, change)
        return [*value[:at], *([] if item is ABSENT else [item]), *value[at + 1 :]]
    members = dict(value) if isinstance(value, dict) else {}
    if (member := _with_change(members.get(key, ABSENT), rest, change)) is ABSENT:
        members.pop(key, None)
        return members if isinstance(value, dict) else value
    if isinstance(change, Put) and not rest and key not in members and change.before in members:
        pairs = list(members.items())
        pairs.insert(list(members).index(change.before), (key, member))
        return dict(pairs)
    return members | {key: member}
