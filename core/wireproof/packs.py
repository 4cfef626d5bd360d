"""Loads a pack: a folder with `pack.yaml`, rule files and sample inputs. No code from the pack runs."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from zlib import crc32

import msgspec
from msgspec import Meta, Struct, ValidationError, convert

from wireproof.documents import parse_document, read_text, validate
from wireproof.errors import InputError, RuleError
from wireproof.facts import Subject
from wireproof.language.declarations import Conditions, Lets, RuleFiles, compile_rules
from wireproof.language.messages import parse_placeholders
from wireproof.language.params import Param, read_params
from wireproof.language.runtime import Frame
from wireproof.language.syntax import RuleSource, SyntaxNode, parse_rules, tree_from_json, tree_to_json
from wireproof.rules import Rule
from wireproof.version import __version__

PARSED_FILE = "parsed.json"
ParamSettings = Mapping[str, Mapping[str, Any]]
"""Values for params, by the name of the pack and then of the param."""


class PackSample(Struct, frozen=True):
    """A conformant input that a pack's faults patch. `pack.yaml` lists these under `baselines`."""

    pipeline: str
    file: Path


class Pack(Struct, frozen=True):
    """A loaded pack, with its rules and lets compiled."""

    name: str
    version: str
    description: str
    folder: Path
    baselines: Mapping[str, PackSample]
    rules: tuple[Rule, ...]
    lets: Mapping[type[Subject], Mapping[str, Callable[[Frame], Any]]]
    files: RuleFiles
    compile: Callable[[RuleFiles, Collection[str] | None], tuple[tuple[Rule, ...], Lets]]
    """Compiles changed files as this pack's were: all their rules, or those with the given ids."""
    refused: Mapping[str, str]
    """Why each rule that a tolerant load set aside does not compile, by its id."""
    params: Mapping[str, Param]


class PackChoice(NamedTuple):
    """One value of `--pack`: a name, a folder or `all`. It may be written as `+NAME` or `NAME:partial`."""

    name: str | Path
    adds: bool = False
    in_part: bool = False

    @classmethod
    def parse(cls, choice: str | Path) -> Self:
        if isinstance(choice, Path):
            return cls(choice)
        name = choice.removeprefix("+").removesuffix(":partial")
        if name != choice and os.access(choice, os.F_OK):  # a folder may have such a name
            return cls(choice)
        return cls(name, choice.startswith("+"), choice.endswith(":partial"))

    def __str__(self) -> str:
        return f"{'+' if self.adds else ''}{self.name}{':partial' if self.in_part else ''}"


class _SampleEntry(Struct, forbid_unknown_fields=True):
    pipeline: str
    file: str


class _Manifest(Struct, forbid_unknown_fields=True):
    name: str
    version: str | int | float
    description: str
    baselines: Annotated[dict[str, _SampleEntry], Meta(min_length=1)]
    requires: str = ""
    include: tuple[str, ...] = ()


class _StrictManifest(_Manifest):
    """Accepts exactly what pack.schema.json does. An installed pack is held to that only by the harness."""

    name: Annotated[str, Meta(pattern="^[a-z0-9]+(-[a-z0-9]+)*$")]
    description: Annotated[str, Meta(min_length=1)]
    requires: Annotated[str, Meta(pattern=r"^[0-9]+(\.[0-9]+){0,2}$")] = ""


class _ParsedPack(Struct):
    """What a pack's files parse to. With it, loading the pack needs neither lark nor PyYAML.

    Each entry is keyed by the text that it was made from, so an edited file is simply parsed again.
    """

    parser_checksum: int = 0
    manifests: dict[str, Any] = {}
    trees: dict[str, Any] = {}


def load_pack(
    folder: Path,
    subjects: Mapping[str, type[Subject]],
    *,
    installed: bool = False,
    settings: ParamSettings | None = None,
    conditions: Conditions | None = None,
    tolerant: bool = False,
) -> Pack:
    """Read, check and compile a pack, with the values that `settings` give to its params.

    A folder may come from anyone, so only an installed pack is trusted to say what its files parse to.
    If `tolerant`, a rule that does not compile is set aside, so long as the others can do without it.
    """
    parsed = _read_parsed(folder) if installed else _ParsedPack()
    manifest = _read_manifest(folder / "pack.yaml", parsed, strict=not installed)
    samples = {
        name: PackSample(entry.pipeline, folder / entry.file) for name, entry in manifest.baselines.items()
    }
    files = _parse_rule_files(folder, manifest, parsed)
    params = read_params(files, manifest.name, (settings or {}).get(manifest.name, {}))
    compile_files = partial(
        compile_rules,
        pack=manifest.name,
        subjects=subjects,
        samples=list(samples),
        params=params,
        conditions=conditions,
    )
    refused: dict[str, str] = {}
    try:
        rules, lets = compile_files(files, None)
    except RuleError as error:
        if name := _unusable_param(params, lambda tried: compile_files(files, None, params=tried)):
            raise InputError(
                f"params.{manifest.name}.{name}: a rule cannot use this value: {error}"
            ) from None
        rules = ()
        if tolerant:
            files, refused = _without_broken_rules(files, compile_files)
            with suppress(RuleError):
                rules, lets = compile_files(files, None)
        if not rules:
            raise error from None
    if not rules:
        raise InputError(f"{folder}: the pack has no rule; rules go in files named *.rules")
    return Pack(
        manifest.name,
        str(manifest.version),
        manifest.description,
        folder,
        samples,
        rules,
        lets,
        files,
        compile_files,
        refused,
        params,
    )


def _unusable_param(
    params: Mapping[str, Param], compile_with: Callable[[Mapping[str, Param]], object]
) -> str | None:
    """Return the param whose configured value keeps a pack from compiling, if the pack itself is sound."""
    tried = {name: msgspec.structs.replace(param, value=param.default) for name, param in params.items()}
    changed = [name for name in params if params[name] != tried[name]]
    name = None
    try:
        compile_with(tried)
        for name in changed:
            compile_with(tried | {name: params[name]})
    except RuleError:
        return name
    return None


def _without_broken_rules(
    files: RuleFiles, compile_files: Callable[[RuleFiles, list[str]], object]
) -> tuple[list[tuple[RuleSource, SyntaxNode]], dict[str, str]]:
    """Return the files without the rules that do not compile, and the error of each such rule by its id."""
    kept, refused = [], {}
    for source, tree in files:
        kept.append((source, rest := SyntaxNode("file", [])))
        for node in tree.children:
            try:
                if node.data == "rule":
                    compile_files(files, [node.children[0]])
                rest.children.append(node)
            except RuleError as error:
                refused[str(node.children[0])] = str(error)
    return kept, refused


def parse_pack(folder: Path) -> bytes:
    """Return the content of a pack's `PARSED_FILE`. This needs no plugin, so the build can call it."""
    parsed = _ParsedPack(_parser_checksum())
    manifest = _read_manifest(folder / "pack.yaml", parsed, strict=True)
    for source, tree in _parse_rule_files(folder, manifest, parsed):
        parse_placeholders(source, tree)
    parsed.trees = {text: tree_to_json(tree) for text, tree in parsed.trees.items()}
    return msgspec.json.encode(parsed)


def _read_parsed(folder: Path) -> _ParsedPack:
    """Return what the build stored, or nothing if that is missing, damaged or made by another parser."""
    with suppress(OSError, msgspec.DecodeError):
        parsed = msgspec.json.decode((folder / PARSED_FILE).read_bytes(), type=_ParsedPack)
        if parsed.parser_checksum == _parser_checksum():
            parsed.trees = {text: tree_from_json(tree) for text, tree in parsed.trees.items()}
            return parsed
    return _ParsedPack()


@cache
def _parser_checksum() -> int:
    language = Path(__file__).with_name("language")
    return crc32(
        b"".join((language / name).read_bytes() for name in ("grammar.lark", "parser.py", "syntax.py"))
    )


def _parse_rule_files(
    folder: Path, manifest: _Manifest, parsed: _ParsedPack
) -> list[tuple[RuleSource, SyntaxNode]]:
    own_files = sorted(file for file in folder.rglob("*.rules") if not _is_hidden(file.relative_to(folder)))
    included = [Path(os.path.realpath(folder / name)) for name in manifest.include]
    return [parse_rules(read_text(file), str(file), parsed.trees) for file in own_files + included]


def _is_hidden(file: Path) -> bool:
    """True for a path with a leading dot in any part. Editors keep their copies under such names."""
    return any(part.startswith(".") for part in file.parts)


def _read_manifest(file: Path, parsed: _ParsedPack, *, strict: bool) -> _Manifest:
    if (text := read_text(file)) not in parsed.manifests:
        parsed.manifests[text] = parse_document(text, str(file))
    manifest = parsed.manifests[text]
    # A newer pack may use keys that this schema forbids, so the version is checked first.
    needed = str(manifest.get("requires", "")) if isinstance(manifest, dict) else ""
    if _version_numbers(needed) > _version_numbers(__version__):
        raise InputError(f"{file}: this pack needs wireproof {needed} or newer, and this is {__version__}")
    try:
        return convert(manifest, _StrictManifest if strict else _Manifest)
    except ValidationError:  # jsonschema is slow to import, so it is used only to word the error
        validate(manifest, "pack", str(file))
        raise


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]
