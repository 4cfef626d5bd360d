"""Loads a pack: a folder with `pack.yaml`, rule files and sample inputs. No code from the pack runs."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import msgspec
from msgspec import Meta, Struct, ValidationError, convert

from wireproof.documents import parse_document, read_bytes, read_text
from wireproof.errors import InputError
from wireproof.facts import Subject
from wireproof.language.declarations import compile_rules
from wireproof.language.runtime import Frame
from wireproof.language.syntax import Node, from_json, parse_rules, to_json
from wireproof.rules import Rule
from wireproof.validation import validate
from wireproof.version import __version__

PARSED_FILE = "parsed.ndjson"


class ParsedFiles:
    def __init__(self) -> None:
        self.trees: dict[str, Node] = {}
        self._documents: dict[str, Any] = {}

    @classmethod
    def shipped_in(cls, folder: Path) -> Self:
        parsed, file = cls(), folder / PARSED_FILE
        lines = read_bytes(file).splitlines() if file.exists() else []
        for kind, text, value in map(msgspec.json.decode, lines):
            if kind == "tree":
                parsed.trees[text] = from_json(value)
            else:
                parsed._documents[text] = value
        return parsed

    def document(self, file: Path) -> Any:
        if (text := read_text(file)) not in self._documents:
            self._documents[text] = parse_document(text, str(file))
        return self._documents[text]

    def text(self) -> str:
        entries = [["document", text, value] for text, value in self._documents.items()]
        entries += (["tree", text, to_json(self.trees[text])] for text in sorted(self.trees))
        return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)


@dataclass(frozen=True)
class BaselineInput:
    pipeline: str
    file: Path


@dataclass(frozen=True)
class Pack:
    name: str
    version: str
    description: str
    folder: Path
    baselines: Mapping[str, BaselineInput]
    rules: tuple[Rule, ...]
    lets: Mapping[type[Subject], Mapping[str, Callable[[Frame], Any]]]


class PackChoice(NamedTuple):
    """One value of `--pack`: a name, a folder or `all`, perhaps written as `+NAME` or `NAME:partial`."""

    name: str | Path
    adds: bool = False
    in_part: bool = False

    @classmethod
    def parse(cls, choice: str | Path) -> Self:
        if isinstance(choice, Path):
            return cls(choice)
        name = choice.removeprefix("+").removesuffix(":partial")
        if name != choice and os.access(choice, os.F_OK):  # a folder may be called so
            return cls(choice)
        return cls(name, choice.startswith("+"), choice.endswith(":partial"))

    def __str__(self) -> str:
        return f"{'+' if self.adds else ''}{self.name}{':partial' if self.in_part else ''}"


class _BaselineEntry(Struct, forbid_unknown_fields=True):
    pipeline: str
    file: str


class _Manifest(Struct, forbid_unknown_fields=True):
    name: str
    version: str | int | float
    description: str
    baselines: Annotated[dict[str, _BaselineEntry], Meta(min_length=1)]
    requires: str = ""
    include: tuple[str, ...] = ()


class _SoundManifest(_Manifest):
    """Accepts just what pack.schema.json does. An installed pack meets that only in the harness."""

    name: Annotated[str, Meta(pattern="^[a-z0-9]+(-[a-z0-9]+)*$")]
    description: Annotated[str, Meta(min_length=1)]
    requires: Annotated[str, Meta(pattern=r"^[0-9]+(\.[0-9]+){0,2}$")] = ""


def load_pack(folder: Path, subjects: Mapping[str, type[Subject]], *, installed: bool = False) -> Pack:
    """A folder may be anyone's, so only an installed pack is trusted to say what its files parse to."""
    return _load(folder, subjects, installed, ParsedFiles.shipped_in(folder) if installed else ParsedFiles())


def parsed_text(folder: Path, subjects: Mapping[str, type[Subject]]) -> str:
    """The file in which a pack ships parsed."""
    _load(folder, subjects, False, parsed := ParsedFiles())
    return parsed.text()


def _load(folder: Path, subjects: Mapping[str, type[Subject]], installed: bool, parsed: ParsedFiles) -> Pack:
    manifest = _read_manifest(folder / "pack.yaml", installed, parsed)
    own_files = sorted(file for file in folder.rglob("*.rules") if not _is_hidden(file.relative_to(folder)))
    included = [Path(os.path.realpath(folder / name)) for name in manifest.include]
    baselines = {
        name: BaselineInput(entry.pipeline, folder / entry.file) for name, entry in manifest.baselines.items()
    }
    files = [parse_rules(read_text(file), str(file), parsed.trees) for file in own_files + included]
    rules, lets = compile_rules(files, manifest.name, subjects, list(baselines))
    if not rules:
        raise InputError(f"{folder}: the pack has no rule; rules go in files named *.rules")
    return Pack(manifest.name, str(manifest.version), manifest.description, folder, baselines, rules, lets)


def _is_hidden(file: Path) -> bool:
    """Editors keep their copies of rule files under such names."""
    return any(part.startswith(".") for part in file.parts)


def _read_manifest(file: Path, installed: bool, parsed: ParsedFiles) -> _Manifest:
    manifest = parsed.document(file)
    # A newer pack may use keys that this schema forbids, so its version speaks first.
    needed = str(manifest.get("requires", "")) if isinstance(manifest, dict) else ""
    if _release(needed) > _release(__version__):
        raise InputError(f"{file}: this pack needs wireproof {needed} or newer, and this is {__version__}")
    try:
        return convert(manifest, _Manifest if installed else _SoundManifest)
    except ValidationError:  # importing jsonschema is a third of a small run, so it only words the error
        validate(manifest, "pack", str(file))
        raise


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]
