"""Reads a contract from a file, a pipe, or a git revision such as `main:openapi.yaml`."""

import json
import os
import re
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from wireproof import MAX_BYTES, InputError, Site, read_bytes
from wireproof_plugins.lib.base.paths import relative_name, with_slashes
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.schema.nodes import ReadFile

_REVISION = re.compile(r"((?:[^:{]|\{[^}]*\})+):(.+)", re.DOTALL)  # A revision's `@{...}` may hold a colon.
_BLOB = re.compile(rb"\w+ blob (\d+)\n")
_GITLINK = re.compile(rb"160000 commit (\w+)\t")


class _NotInRevisionError(InputError):
    pass


@dataclass(frozen=True)
class ContractSource:
    """Where a contract is, and how to read its files."""

    name: str
    home: Path
    """The folder that `name` is relative to."""
    roots: tuple[Path, ...] | None = None
    """The folders that a `$ref` may reach, in place of the usual ones."""
    read: ReadFile = read_bytes
    prefix: str = ""
    """The text before the names of its files in a report, such as `main:`."""

    @classmethod
    def of(cls, given: str | Path) -> Self:
        """Return the source for a file or a revision. A file that exists is never taken for a revision."""
        # An `Overlaid` is a file's name that also carries the overlays to apply to it.
        name, home = given if isinstance(given, Overlaid) else str(given), Path.cwd()
        if os.path.lexists(name) or not (spec := _REVISION.fullmatch(name)):
            read = read_bytes if os.path.isfile(name) else _CachingReader(read_bytes)  # noqa: PTH113
            return cls(name, home, None, read)
        revision, path = spec.groups()
        home, below, tree = _resolve_revision(revision, f"{name}: no such file, and", home)
        # As in git, a path starts at the top of the repository, unless it starts with a dot.
        path = os.path.normpath(below / path if with_slashes(path).startswith(("./", "../")) else path)
        path = name.onto(path) if isinstance(name, Overlaid) else path
        return cls(path, home, None, _CachingReader(_GitTreeReader(home, tree)), f"{revision}:")

    @classmethod
    def at(cls, revision: str, file: str | Path) -> Self:
        """Return the source for a file, named as from the working folder, as it was at a git revision."""
        home, _, tree = _resolve_revision(revision, "--base:", Path.cwd())
        path = relative_name(Path(file).parent.resolve() / Path(file).name, home.resolve())
        path = file.onto(path) if isinstance(file, Overlaid) else path
        return cls(path, home, None, _CachingReader(_GitTreeReader(home, tree)), f"{revision}:")

    def text(self) -> bytes:
        return self.read(self.home / self.name)

    def exists(self) -> bool:
        """False if the revision has no such file."""
        try:
            self.text()
        except _NotInRevisionError:
            return False
        return True

    @classmethod
    def of_file(cls, file: str | Path, roots: Iterable[Path]) -> Self:
        """Return the source for a file whose references must stay within `roots`. It is never a revision."""
        name = file if isinstance(file, str) else str(file)  # `str` would drop an `Overlaid`'s overlays.
        return cls(name, Path.cwd(), tuple(roots))

    @classmethod
    def of_document(cls, contract: Any, home: Path, name: str) -> Self:
        """Write a parsed contract to the folder `home`, and return its source. No `$ref` may leave it."""
        (home / name).write_text(json.dumps(contract), "utf-8")
        return cls(name, home, (home,))

    def contract(self) -> Contract:
        try:
            return Contract(self.name, self.home, self.roots, self.read)
        except InputError as error:
            raise InputError(f"{self.prefix}{error}") from None

    def with_lines(self, contract: Contract, sites: Collection[Site]) -> dict[Site, Site]:
        """Map each site to the form that a report shows, with its line and its revision."""
        lines = contract.with_lines(sites)
        return {site: replace(lines.get(site, site), file=self.prefix + site.file) for site in sites}


@dataclass(frozen=True, eq=False)
class _CachingReader:
    """Reads each file once. A run loads its contract several times, and a pipe can be read only once."""

    read: ReadFile
    files: dict[Path, bytes] = field(default_factory=dict)

    def __call__(self, file: Path) -> bytes:
        if file not in self.files:
            self.files[file] = self.read(file)
        return self.files[file]


@dataclass(frozen=True)
class _GitTreeReader:
    """Reads files from one git tree."""

    top: Path
    id: str
    options: tuple[str, ...] = ()
    """Git's options for a submodule. In a hook, the environment names the outer repository."""

    def __call__(self, file: Path) -> bytes:
        name = relative_name(self.top / file, self.top)
        if "\n" in name or name.startswith("../"):
            raise InputError(f"{name}: not a path in the repository")
        # The path goes on stdin, where git cannot mistake it for an option.
        with _git(self.top, *self.options, "cat-file", "--batch", "--follow-symlinks") as git:
            assert git.stdin and git.stdout
            git.stdin.write(os.fsencode(f"{self.id}:{name}\n"))
            git.stdin.close()
            if not (blob := _BLOB.fullmatch(git.stdout.readline())):
                if submodule := self._submodule_of(name):
                    return submodule(self.top / name)
                raise _NotInRevisionError(
                    f"{name}: that revision has no such file. Give the path that it had then, from the top "
                    "of the repository, or with ./ from this folder"
                )
            if int(blob[1]) > MAX_BYTES:
                raise InputError(f"{name}: larger than the limit of {MAX_BYTES >> 20} MiB")
            return git.stdout.read(int(blob[1]))

    def _submodule_of(self, name: str) -> "_GitTreeReader | None":
        """Return a reader of the submodule that holds a file, at the commit that this tree records."""
        for folder in Path(name).parents[:-1]:
            asked = "--literal-pathspecs", "ls-tree", "--full-tree", self.id, "--", folder.as_posix()
            with _git(self.top, *self.options, *asked) as git:
                if link := _GITLINK.match(git.communicate()[0]):
                    top = self.top / folder
                    if not (top / ".git").exists():
                        raise InputError(f"{name}: the submodule {folder} is not checked out")
                    return _GitTreeReader(top, link[1].decode(), (f"--git-dir={top / '.git'}",))
        return None


def _resolve_revision(revision: str, given: str, folder: Path) -> tuple[Path, Path, str]:
    """Return the repository's top, the path from there to `folder`, and the id of the revision's tree.

    An error begins with `given`.
    """
    if revision.startswith("-") or "\0" in revision:
        raise InputError(f"{given} '{revision}' cannot name a git revision")
    asked = (
        "--show-toplevel",
        "--show-prefix",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{revision}^{{tree}}",
    )
    with _git(folder, "rev-parse", *asked) as git:
        lines = os.fsdecode(git.communicate()[0]).split("\n")
    if git.returncode > 1:
        raise InputError(f"{given} git finds no repository here that it may read")
    if git.returncode and revision == "HEAD":  # There is no commit yet, so every file is new.
        with _git(folder, "hash-object", "-t", "tree", "--stdin") as empty_tree:
            return Path(lines[0]), Path(lines[1]), empty_tree.communicate(b"")[0].decode().strip()
    if git.returncode or not lines[-2].isalnum():
        raise InputError(f"{given} git knows no revision '{revision}'; check its spelling, or fetch it")
    return Path(lines[0]), Path(lines[1]), lines[-2]


def _git(folder: Path, *arguments: str) -> "subprocess.Popen[bytes]":
    try:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            ["git", *arguments], cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise InputError(f"a revision is read with git, which does not run ({error.strerror})") from None
