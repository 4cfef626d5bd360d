"""Loads the files of a contract, and follows the `$ref`s within and between them."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from wireproof import InputError, MemberLines, RepeatedKey, Site, Unknown, read_bytes
from wireproof_plugins.lib.base.json_values import escape, json_equal, steps_of
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.paths import names_a_share, relative_name, with_slashes
from wireproof_plugins.lib.base.yaml_parts import parse_in_parts

REMOTE = lazy_pattern(r"[A-Za-z][A-Za-z0-9+.-]+:|//")
_REFERENCE_TO_A_FILE = re.compile(rb"""\$ref["']?\s*:\s*["']?([^#"'\s,}]+)""")
_ESCAPED_LETTER = lazy_pattern(rb"\\(?:u00|x|U000000)(?:24|[46][1-9a-fA-F]|[57][0-9aA])")
_REPOSITORY_MARKERS = (".git", ".hg", ".jj", ".svn")
_LONGEST_CHAIN = 64
_NONE_OVERWRITTEN: Mapping[str, Unknown] = {}
CORRECT_THE_CONTRACT = "Correct the contract. `wireproof lint` lists its mistakes"
_DATA_KEYWORDS = ("const", "default", "enum", "example", "examples")

ReadFile = Callable[[Path], bytes]
"""A function that returns a file's bytes or raises `InputError`. It must pickle, to reach workers."""


class Node(Struct, eq=False):
    """A value in a contract, with its file and JSON pointer.

    Indexing never fails: a missing member is a node whose value is `None`.
    """

    value: Any
    file: "File"
    pointer: str

    def __getitem__(self, key: str) -> "Node":
        value = self.value
        if isinstance(value, dict):
            child = value.get(key)
        elif isinstance(value, list) and key.isdecimal() and len(key) < 10 and int(key) < len(value):
            child = value[int(key)]
        else:
            child = None
        return Node(child, self.file, f"{self.pointer}/{escape(key)}")

    def at(self, pointer: str) -> "Node":
        """Return the node at a JSON pointer that is relative to this one."""
        return reduce(Node.__getitem__, steps_of(pointer), self)

    @property
    def parent(self) -> "Node":
        return self.file.root.at(self.pointer.rpartition("/")[0])

    def get(self, key: str) -> Any:
        """Return the raw value of a member, or `None`."""
        return self.value.get(key) if isinstance(self.value, dict) else None

    def members(self) -> dict[str, "Node"]:
        """Return an object's members sorted by key, so that no report depends on the contract's order."""
        return {key: self[key] for key in sorted(self.value)} if isinstance(self.value, dict) else {}

    @property
    def overwritten(self) -> Mapping[str, Unknown]:
        """The members that an object has lost, or has with another value, because a key is written twice."""
        return self.file.overwritten.get(self.pointer, _NONE_OVERWRITTEN)

    def items(self) -> list["Node"]:
        values = self.value if isinstance(self.value, list) else ()
        return [Node(item, self.file, f"{self.pointer}/{index}") for index, item in enumerate(values)]

    @property
    def site(self) -> Site:
        return Site(self.file.shown, self.pointer, folder=self.file.folder)

    def resolved(self) -> "Node | Unknown":
        """Return the object at the end of this node's chain of `$ref`s, which may be the node itself."""
        node = self
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(reference := node.get("$ref"), str):
                return (
                    node
                    if isinstance(node.value, dict)
                    else defect(
                        f"#{node.pointer} is not an object", f"not-an-object {node.pointer}", node.site
                    )
                )
            if isinstance(target := node.file.follow(reference), Unknown):
                return replace(target, site=node["$ref"].site)
            node = target
        return ENDLESS


class Unreadable(Unknown, frozen=True):
    """A fact that is unknown because of a defect of the contract."""

    problem: str


def defect(problem: str, cause: str, site: Site | None = None) -> Unknown:
    """Return the `Unknown` for a check that a mistake in the contract prevents.

    `cause` goes into ids, and `site` is where the mistake is.
    """
    reason = f"the contract has a mistake: {problem}"
    return Unreadable(reason, problem, cause=cause, fix=CORRECT_THE_CONTRACT, actionable=True, site=site)


def switched_off(node: Node, problem: str) -> Unknown:
    """Return the `Unknown` for a check that a misspelt or misplaced key, at this node, has switched off."""
    reason = f"the contract has a mistake: {problem}, at #{node.pointer.rpartition('/')[0]}"
    return Unknown(
        reason,
        cause=f"switched-off {node.pointer}",
        fix=CORRECT_THE_CONTRACT,
        actionable=True,
        site=node.site,
    )


ENDLESS = defect(f"a chain of $refs has no end within {_LONGEST_CHAIN} steps", "endless-reference")
_NOT_FETCHED = replace(
    defect("a $ref is remote, and remote ones are never fetched", "remote-reference"),
    fix="Save the remote file beside the contract, and refer to that copy",
    actionable=False,
)
"""Such a `$ref` may be sound, so it is a limit of ours and trips no default gate."""


class File:
    """One parsed file of a contract."""

    def __init__(
        self,
        name: str,
        data: bytes,
        value: Any,
        files: "Files | None",
        repeats: Sequence[RepeatedKey] = (),
        lines: MemberLines | None = None,
    ) -> None:
        self.name, self.data, self._files = name, data, files
        self.shown = os.fsencode(with_slashes(name)).decode(errors="replace")
        self.root = Node(value, self, "")
        self.repeats, self.lines = repeats, lines
        self._followed: dict[str, Node | Unknown] = {}
        self._mentioned: dict[str, bool] = {}
        self._dynamic: dict[str, dict[str, Node | None]] = {}

    @classmethod
    def read(cls, name: str, files: "Files", display_name: str) -> "File":
        """Read and parse a file. Error messages refer to it by `display_name`."""
        path = Path(name) if files.home == Path.cwd() else files.home / name
        try:
            data = files.read(path)
        except InputError as error:
            raise InputError(str(error).replace(f"{path}: ", f"{display_name}: ", 1)) from None
        value, repeats, lines = parse_in_parts(data, display_name)
        return cls(name, data, value, files, repeats, lines)

    @classmethod
    def in_memory(cls, value: Any, name: str = "") -> "File":
        """Wrap a document that has no file. Its `$ref`s cannot lead outside it."""
        return cls(name, json.dumps(value).encode(), value, None)

    def amend(self, value: Any) -> None:
        """Replace the document, before anything has been read from it.

        `data` is kept, so that line numbers still refer to the file on disk.
        """
        self.root, self.text = Node(value, self, ""), json.dumps(value)
        self.utf8 = self.text.encode()

    @cached_property
    def text(self) -> str:
        return self.data.decode(json.detect_encoding(self.data))

    @cached_property
    def utf8(self) -> bytes:
        """The file as UTF-8 bytes. Searching these is far faster than decoding a large file."""
        return self.data if json.detect_encoding(self.data).startswith("utf-8") else self.text.encode()

    @cached_property
    def locations(self) -> set[bytes]:
        """What its `$ref`s to other files have before their `#`."""
        return set(_REFERENCE_TO_A_FILE.findall(self.utf8))

    @property
    def main(self) -> "File":
        """The contract's top-level file."""
        return self._files.main if self._files else self

    @cached_property
    def folder(self) -> str | UnsetType:
        """The file's folder relative to the main file's, which does not depend on the working folder."""
        home = self._files.home if self._files else Path()
        way = relative_name((home / self.shown).parent, (home / self.main.shown).parent)
        return UNSET if way == os.curdir else way

    @cached_property
    def overwritten(self) -> dict[str, dict[str, Unknown]]:
        """`Node.overwritten` by pointer: each part of a repeated key's lost value that the last one lacks."""
        found: dict[str, dict[str, Unknown]] = {}
        for repeat in self.repeats:
            mapping = reduce(Node.__getitem__, repeat.path, self.root)
            why = switched_off(mapping[repeat.key], f"'{repeat.key}' is written twice, and the first is lost")
            pending = [(mapping, repeat.key, repeat.lost)]
            for owner, key, lost in pending:
                if isinstance(lost, dict) and isinstance(owner.get(key), dict):
                    pending += [(owner[key], name, member) for name, member in lost.items()]
                elif lost is not None and not json_equal(lost, owner.get(key)):
                    found.setdefault(owner.pointer, {})[key] = why
        return found

    def mentions(self, keyword: str) -> bool:
        """False if the file's text shows that it lacks the keyword. This spares most contracts a walk."""
        if keyword not in self._mentioned:
            self._mentioned[keyword] = keyword.encode() in self.utf8 or self._escapes_letters
        return self._mentioned[keyword]

    @cached_property
    def _escapes_letters(self) -> bool:
        """True if a keyword may be spelt with escapes, which a search of the text would miss."""
        return bool(_ESCAPED_LETTER.search(self.utf8))

    @cached_property
    def has_resources(self) -> bool:
        """True if, in JSON Schema 2020-12, the target of a reference may depend on where it is written."""
        return any(map(self.mentions, ("$id", "$dynamicAnchor", "$recursiveAnchor")))

    def follow(self, reference: str) -> Node | Unknown:
        """Return the node that one `$ref` in this file points to."""
        if reference not in self._followed:
            location, _, fragment = reference.partition("#")
            file = self._file_at(location) if location else self
            found = file if isinstance(file, Unknown) else _node_at_fragment(file.root, unquote(fragment))
            self._followed[reference] = (
                defect(f"$ref '{reference}' leads nowhere", f"dangling-reference {reference}")
                if found is None
                else found
            )
        return self._followed[reference]

    def _file_at(self, location: str) -> "File | Unknown":
        if isinstance(own := self.root.get("$self"), str) and own in (location, _join_uri(own, location)[0]):
            return self
        return (
            self._files.referenced_file(self, location)
            if self._files
            else defect("a $ref leaves the document", "reference-leaves-document")
        )

    def follow_schema(self, reference: str, origin: Node) -> Node | Unknown:
        """Follow a `$ref` by the rules of JSON Schema 2020-12, where an enclosing `$id` sets the base."""
        if not self.mentions("$id"):
            return self.follow(reference)
        base = self._base_of(origin)
        location, fragment = _join_uri(base, reference)
        location = base if reference.startswith("#") else location
        found = (
            _node_at_fragment(self.identified[location], unquote(fragment))
            if location in self.identified
            else None
        )
        return self.follow(reference) if found is None else found

    def _base_of(self, origin: Node) -> str:
        """Return the address of the innermost schema with an `$id` that contains the node."""
        enclosing = (
            base
            for base, node in self.identified.items()
            if f"{origin.pointer}/".startswith(f"{node.pointer}/")
        )
        return max(enclosing, key=lambda base: len(self.identified[base].pointer), default="")

    def dynamic_anchors(self, origin: Node) -> dict[str, Node | None]:
        """Return the dynamic anchors of the schema resource that contains `origin`, by name.

        A repeated name maps to `None`. A `$recursiveAnchor` has the empty name.
        """
        if not (self.mentions("$dynamicAnchor") or self.mentions("$recursiveAnchor")):
            return {}
        if (base := self._base_of(origin)) not in self._dynamic:
            resource = self.identified.get(base, self.root)
            found = self._dynamic[base] = {"": resource} if resource.get("$recursiveAnchor") is True else {}
            for node in _objects_with("$dynamicAnchor", resource, nested=False):
                name = node.get("$dynamicAnchor")
                found[name] = None if name in found else node
        return self._dynamic[base]

    @cached_property
    def identified(self) -> dict[str, Node]:
        """The schemas that have an `$id`, by the address that it gives them."""
        found: dict[str, Node] = {}
        for node in filter(_is_resource, _objects_with("$id", self.root)):
            outer = [base for base, other in found.items() if node.pointer.startswith(f"{other.pointer}/")]
            found[_join_uri(outer[-1] if outer else "", node.get("$id"))[0]] = node
        return found


class Files:
    """All the files of one contract, each loaded when it is first needed.

    A `$ref` may lead to files under `roots`, and never to another host. One that leads elsewhere is a defect
    of the contract, or an `InputError` if the caller chose the roots.
    """

    def __init__(
        self, name: str, home: Path, roots: Sequence[Path] | None, read: ReadFile = read_bytes
    ) -> None:
        self.read = read
        """It receives each path as the contract's name and `$ref`s spell it, which may be relative."""
        self.home = home
        """The folder that names are relative to. A worker on a cluster may run in another folder."""
        self._is_confined = roots is not None
        self._folder = (home / name).parent
        if roots is None:
            roots = [self._folder, home, *_repositories_of(self._folder.resolve())]
        self._roots = [root.resolve() for root in roots]
        self.main = File.read(name, self, name)
        self._loaded: dict[str, File | Unknown] = {os.path.normpath(home / name): self.main}
        """The files by absolute path, since one file can be reached under several relative names."""

    def texts(self) -> Iterator[bytes]:
        """Yield the UTF-8 text of the main file, and of each file that a chain of `$ref`s can reach."""
        pending, seen = [self.main], {self.main}
        while pending:
            yield (file := pending.pop()).utf8
            for location in file.locations:
                with suppress(InputError):
                    if (
                        isinstance(found := self.referenced_file(file, location.decode()), File)
                        and found not in seen
                    ):
                        seen.add(found)
                        pending.append(found)

    def referenced_file(self, file: File, location: str) -> File | Unknown:
        """Return the file that a `$ref` in `file` names by `location`, the part before its `#`."""
        if REMOTE.match(location) or names_a_share(unquote(location)):
            return _NOT_FETCHED
        path = Path(file.name).parent / unquote(location)
        name = os.path.normpath(path)
        # In a symlinked folder, `..` may mean the parent of the link's target, as it does to the system.
        if not os.path.lexists(self.home / name) and os.path.lexists(self.home / path):
            name = relative_name(os.path.realpath(self.home / path), self.home)
        return self.named(name, location if Path(location).is_absolute() else None)

    def named(self, name: str, display_name: str | None = None) -> File | Unknown:
        """Return a file by its name, loading it if necessary.

        Errors name it by its path from the contract, so that ids do not depend on the working folder.
        """
        if name in (self.main.name, self.main.shown):
            return self.main
        if (key := os.path.normpath(self.home / name)) not in self._loaded:
            display_name = display_name or relative_name(key, self._folder)
            self._loaded[key] = self._load(name, display_name)
        return self._loaded[key]

    def _load(self, name: str, display_name: str) -> File | Unknown:
        if refusal := self._why_refused(name, display_name):
            if self._is_confined:
                raise InputError(f"{self.main.name}: {refusal}")
            return defect(refusal, f"refused-file {display_name}")
        try:
            return File.read(name, self, display_name)
        except InputError as error:
            return defect(str(error), f"unreadable-file {display_name}")

    def _why_refused(self, name: str, display_name: str) -> str | None:
        """Return why the file may not be read, or `None` if it may."""
        try:
            path = (self.home / name).resolve()
            if not any(path.is_relative_to(root) for root in self._roots):
                return f"a $ref leads to {display_name}, which is outside the folders that may be read"
            return (
                f"a $ref leads to {display_name}, which is not a regular file"
                if path.exists() and not path.is_file()
                else None
            )
        except (OSError, ValueError, RuntimeError):
            return "a $ref is not a usable path: it is too long, loops or holds a NUL byte"


def refers_to_files(text: bytes) -> bool:
    """True if a document's text may have a `$ref` to another file."""
    return bool(_REFERENCE_TO_A_FILE.search(text))


def _repositories_of(folder: Path) -> Iterator[Path]:
    """Yield the root of the repository that holds a folder and, for a submodule, the roots around it."""
    for parent in (folder, *folder.parents):
        if markers := [parent / name for name in _REPOSITORY_MARKERS if os.path.lexists(parent / name)]:
            yield parent
            if markers[0].is_dir():  # a submodule's `.git` is a file
                return


def _join_uri(base: str, reference: str) -> tuple[str, str]:
    """Resolve a reference against a base, and return its address and fragment. An invalid URL is kept."""
    with suppress(ValueError):
        reference = urljoin(base, reference)
    address, _, fragment = reference.partition("#")
    return address, fragment


def _node_at_fragment(resource: Node, fragment: str) -> Node | None:
    """Return the node that a fragment names, either as a JSON pointer or as an anchor."""
    if fragment and not fragment.startswith("/"):
        # Before 2019-09, an anchor was written as an `$id`.
        names = {"$anchor": fragment, "$dynamicAnchor": fragment, "$id": f"#{fragment}", "id": f"#{fragment}"}
        anchored = {
            node.pointer: node
            for key, name in names.items()
            if resource.file.mentions(key)
            for node in _objects_with(key, resource, nested=False)
            if node.get(key) == name
        }
        return anchored.popitem()[1] if len(anchored) == 1 else None
    found = resource.at(fragment)
    return None if found.value is None else found


def _is_resource(node: Node) -> bool:
    """True if the schema's `$id` gives it an address of its own."""
    return isinstance(address := node.get("$id"), str) and address[:1] not in ("#", "")


def _objects_with(keyword: str, start: Node, *, nested: bool = True) -> Iterator[Node]:
    """Yield the objects that have the keyword, outermost first.

    Nested schema resources are skipped unless `nested` is set. A subtree that YAML aliases repeat is searched
    once.
    """
    pending, seen = [start], set()
    while pending:
        node = pending.pop()
        if not nested and node is not start and _is_resource(node):
            continue
        if isinstance(node.value, dict | list) and id(node.value) not in seen:
            seen.add(id(node.value))
            if isinstance(node.get(keyword), str):
                yield node
            pending += node.items()
            is_map = node.pointer.endswith("/properties")
            pending += (child for key, child in node.members().items() if is_map or key not in _DATA_KEYWORDS)
