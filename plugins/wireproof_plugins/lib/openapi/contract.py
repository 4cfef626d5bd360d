"""Loads a contract and lists its operations. The details of each are read only when first needed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from wireproof import InputError, Site, Unknown, read_bytes
from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.base.positions import lines_of
from wireproof_plugins.lib.base.vocabulary import DocumentWords, Vocabulary
from wireproof_plugins.lib.openapi.lost_fields import lost_fields, respelt
from wireproof_plugins.lib.openapi.model import Promises
from wireproof_plugins.lib.openapi.openapi3 import OpenApi3
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.openapi.swagger2 import Swagger2
from wireproof_plugins.lib.openapi.templates import ONE, PathTemplate, read_template
from wireproof_plugins.lib.schema.nodes import Files, Node, ReadFile, Unreadable

METHOD_KEYS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
ANY_METHOD, NO_METHOD = "*", "(none)"
"""Placeholder methods, for a path item that cannot be read and for one that has no operations."""
GATEWAY_ANY = "ANY"
"""The method of API Gateway's catch-all operation, which serves every method that a path does not declare."""


class Operation(Struct, eq=False, dict=True):
    """One method on one path, or one callback or webhook."""

    method: str
    path: str
    version: OpenApi3
    path_item: Node
    node: Node
    unread: Unknown | None = None
    """Why the operation cannot be read, if it cannot. For a whole path item, the method is `*`."""
    name: str = ""
    """The name that reports print, by default the method and the path."""
    is_callback: bool = False
    """True if the API sends the request. The path is then a runtime expression or a webhook's name."""

    def __post_init__(self) -> None:
        self.name = self.name or f"{self.method} {self.path}"

    @property
    def is_gap(self) -> bool:
        """True if it is unreadable, and so makes coverage incomplete. One under a misspelt key does not."""
        return isinstance(self.unread, Unreadable)

    @cached_property
    def promises(self) -> Promises:
        """The parameters, bodies, responses and security that the operation declares."""
        promises = self.version.promises(self.method, self.path_item, self.node)
        # The contract's top-level security is for calls to the API, and not for those that it makes.
        is_open = self.is_callback and self.node.get("security") is None
        return replace(promises, security=()) if is_open else promises

    @cached_property
    def template(self) -> PathTemplate:
        key = "" if self.is_callback else self.path
        return read_template(key, self.path_parameters if "{" in key else {})

    @cached_property
    def path_parameters(self) -> dict[str, Node]:
        """The Parameter Objects that are `in: path`, by name."""
        # This runs for every operation before any traffic is read, so it looks at raw values first.
        found = {}
        for owner in (self.path_item, self.node):
            listed = owner.get("parameters")
            for at, written in enumerate(listed if isinstance(listed, list) else ()):
                node: Node | Unknown | None = None
                if isinstance(written, dict) and isinstance(reference := written.get("$ref"), str):
                    node = owner.file.follow(reference)
                    node = node.resolved() if isinstance(node, Node) and node.get("$ref") else node
                elif isinstance(written, dict) and written.get("in") == "path":
                    node = owner["parameters"][str(at)]
                if isinstance(node, Node) and node.get("in") == "path":
                    found[str(node.get("name"))] = node
        return found

    def multi_segment_names(self) -> set[str]:
        """Return the names of the path variables whose values may hold slashes."""
        return {variable.name for variable in self.template.layouts[0].variables if variable.glob != ONE}


class Contract:
    """A Swagger 2.0 or OpenAPI 3 document, with the files that it refers to and any overlays applied."""

    def __init__(
        self, file: str | Path, home: Path, roots: Sequence[Path] | None = None, read: ReadFile = read_bytes
    ) -> None:
        """Load a contract, whose name is relative to `home`.

        `roots` are the folders that a `$ref` may reach: by default the contract's own folder, its repository,
        and `home`.
        """
        self._files = Files(str(file), home, roots, read)
        if isinstance(file, Overlaid):
            self._files.main.amend(file.applied(self._files.main.root.value))
        root = self._files.main.root
        self.version = _reader_for_version(root, str(file))
        self.site = (root["paths"] if root.get("paths") else root).site
        paths = root["paths"].resolved() if root.get("paths") is not None else root["paths"]
        if isinstance(paths, Unknown):
            raise InputError(f"{file}: its paths cannot be read ({paths.reason})")
        items = root["x-ms-paths"].members() | paths.members()
        items = {path: items[path] for path in sorted(items) if not path.startswith("x-")}
        self.operations = [found for path, item in items.items() for found in self._operations(path, item)]
        if key := respelt(self.version.kinds["document"], root.value).get("paths"):
            lost = self.version.lost("document", root, "paths")
            self.operations += (
                Operation(ANY_METHOD, path, self.version, item, item, lost)
                for path, item in root[key].members().items()
            )
        self.operations += (
            Operation(ANY_METHOD, path, self.version, paths[path], paths[path], lost)
            for path, lost in paths.overwritten.items()
            if path.startswith("/")
        )
        served = {operation.path for operation in self.operations}
        self.bare_paths = [
            Operation(NO_METHOD, path, self.version, item, item)
            for path, item in items.items()
            if path not in served
        ]
        """A placeholder operation for each path that declares none."""

    def checksum(self) -> int:
        """Return a checksum of all the contract's files, which does not depend on their order.

        Nor does it depend on line endings, which a checkout on Windows may change.
        """
        return sum(crc32(text.replace(b"\r", b"")) for text in self._files.texts())

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words that are common in APIs, plus those in this contract's files."""
        files = self._files  # The vocabulary may outlive the contract, and should not keep all of it.
        return Vocabulary(lambda: DocumentWords(files.texts()))

    @cached_property
    def webhooks(self) -> dict[str, list[Operation]]:
        """The operations of each webhook, by name. Before OpenAPI 3.1, contracts used `x-webhooks`."""
        root = self.version.root
        items = root["x-webhooks"].members() | self.version.member("document", root, "webhooks").members()
        return {
            name: self._outgoing_operations(f"webhook {name}", name, item) for name, item in items.items()
        }

    def callbacks(self, owner: Operation) -> list[Operation]:
        """Return an operation's callbacks. A shared component has the same name wherever it is used."""
        found = []
        for name, written in self.version.member("operation", owner.node, "callbacks").members().items():
            if isinstance(callback := written.resolved(), Unknown):
                found += self._outgoing_operations(f"callback {name} of {owner.name}", "", written)
                continue
            is_component = callback.pointer.startswith("/components/callbacks/")
            title = last_step(callback.pointer) if is_component else f"{name} of {owner.name}"
            items = {key: item for key, item in callback.members().items() if not key.startswith("x-")}
            for key, item in items.items():
                at = f" at {key}" if len(items) > 1 else ""
                found += self._outgoing_operations(f"callback {title}{at}", key, item)
        return found

    def _outgoing_operations(self, title: str, key: str, item: Node) -> list[Operation]:
        operations = self._operations(key, item)
        return [
            replace(operation, name=f"{operation.method} {title}", is_callback=True)
            for operation in operations
        ]

    def node_at(self, site: Site) -> Node | None:
        """Return the node at a site, or `None` if its file cannot be read."""
        file = self._files.named(site.file)
        return None if isinstance(file, Unknown) else file.root.at(site.pointer)

    def with_lines(self, sites: Iterable[Site]) -> dict[Site, Site]:
        """Map each site to a copy that has its line number."""
        pointers: dict[str, set[str]] = {}
        for site in sites:
            pointers.setdefault(site.file, set()).add(site.pointer)
        return {
            Site(name, pointer, None, file.folder): Site(name, pointer, line, file.folder)
            for name, wanted in pointers.items()
            if not isinstance(file := self._files.named(name), Unknown)
            for pointer, line in lines_of(file.data, wanted, file.lines).items()
        }

    def _operations(self, path: str, written: Node) -> Iterator[Operation]:
        """Yield the operations of one Path Item Object."""
        if written.value is None:  # OpenAPI lets a path exist with its operations hidden from the reader
            return
        if isinstance(item := written.resolved(), Unknown):
            yield Operation(ANY_METHOD, path, self.version, written, written, item)
            return
        # Methods may stand beside a `$ref` as well as behind it.
        nodes = {
            name.upper(): owner[name]
            for owner in (item, written)
            for name in METHOD_KEYS
            if name in owner.value
        }
        nodes |= {name.upper(): node for name, node in item["additionalOperations"].members().items()}
        if item.get("x-amazon-apigateway-any-method") is not None:
            nodes[GATEWAY_ANY] = item["x-amazon-apigateway-any-method"]
        shared = written if written.get("parameters") else item
        if written.get("servers"):
            shared = Node(shared.value | {"servers": written.get("servers")}, shared.file, shared.pointer)
        if self.version.kinds["path"].unknown_keys(item.value):
            yield from self._lost_operations(path, item)
        for key, lost in written.overwritten.items():
            if key == "$ref" or (key in METHOD_KEYS and key.upper() not in nodes):
                method = ANY_METHOD if key == "$ref" else key.upper()
                yield Operation(method, path, self.version, item, item[key], lost)
        for method, declared in nodes.items():
            node = declared.resolved()
            if isinstance(node, Unknown):
                yield Operation(method, path, self.version, shared, declared, node)
            else:
                yield Operation(method, path, self.version, shared, node)

    def _lost_operations(self, path: str, item: Node) -> Iterator[Operation]:
        """Yield an unreadable operation for each one that a misspelt key of a path item hides."""
        kind = self.version.kinds["path"]
        lost = lost_fields(kind, item)
        for field, key in respelt(kind, item.value).items():
            if field == "additionalOperations":
                methods = list(item[key].members())
            else:
                methods = [ANY_METHOD] if field == "$ref" else [field] if field in METHOD_KEYS else []
            for method in methods if field in lost else ():
                yield Operation(method.upper(), path, self.version, item, item[key], lost[field])


def _reader_for_version(root: Node, name: str) -> OpenApi3:
    """Return the reader for the version that the document names, or raise `InputError`."""
    written = root.get("openapi") or root.get("swagger")
    if written is None:
        hint = (
            "; it looks like a HAR, and the contract comes first"
            if root["log"].get("entries") is not None
            else ""
        )
        raise InputError(f"{name}: not an OpenAPI or Swagger document: it has no 'openapi' version{hint}")
    if not (version := re.match(r"(2)(?:\.0)?$|3(?:\.([012])\b|$)", str(written))):
        raise InputError(
            f"{name}: version {str(written)[:20]} is not supported; Swagger 2.0 and OpenAPI 3.0 to 3.2 are"
        )
    if version[1]:
        return Swagger2(root, "2.0")
    return OpenApi3(root, f"3.{version[2] or 0}")
