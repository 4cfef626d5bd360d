"""A contract: its operations, each read only when traffic reaches it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from zlib import crc32

from msgspec import structs

from wireproof import InputError, Site, Unknown, read_bytes
from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.base.positions import lines_of
from wireproof_plugins.lib.base.vocabulary import Vocabulary, words_of_document
from wireproof_plugins.lib.openapi.model import Promises
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.openapi.templates import ONE, PathTemplate, read_template
from wireproof_plugins.lib.openapi.versions import OpenApi3, Swagger2
from wireproof_plugins.lib.schema.model import Schemas
from wireproof_plugins.lib.schema.nodes import Files, Node, ReadFile

METHOD_KEYS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
ANY_METHOD, NO_METHOD = "*", "(none)"
GATEWAY_ANY = "ANY"
"""The method of API Gateway's operation for all those that a path does not declare."""


@dataclass(eq=False)
class Operation:
    method: str
    path: str
    version: OpenApi3
    path_item: Node
    node: Node
    unread: Unknown | None = None
    """Why it cannot be read. For a whole path item, the method is `*`."""
    name: str = ""
    """As reports print it. By default, its method and path."""
    is_callback: bool = False
    """The API makes the request. The path is then a runtime expression, or the name of a webhook."""

    def __post_init__(self) -> None:
        self.name = self.name or f"{self.method} {self.path}"

    @cached_property
    def promises(self) -> Promises:
        promises = self.version.promises(self.method, self.path_item, self.node)
        is_open = self.is_callback and self.node.get("security") is None  # the root's is for calls to the API
        return structs.replace(promises, security=()) if is_open else promises

    @cached_property
    def template(self) -> PathTemplate:
        key = "" if self.is_callback else self.path
        return read_template(key, self.path_parameters if "{" in key else {})

    @cached_property
    def path_parameters(self) -> dict[str, Node]:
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
        """The path variables that may hold slashes."""
        return {each.name for each in self.template.layouts[0].variables if each.glob != ONE}


class Contract:
    def __init__(
        self, file: str | Path, home: Path, roots: Sequence[Path] | None = None, read: ReadFile = read_bytes
    ) -> None:
        """`roots` are the folders that `$ref` may reach: by default its own, its repository and `home`."""
        self._files = Files(str(file), home, roots, read)
        if isinstance(file, Overlaid):
            self._files.main.amend(file.applied(self._files.main.root.value))
        root = self._files.main.root
        self.version = _version_of(root, str(file))
        self.site = (root["paths"] if root.get("paths") else root).site
        paths = root["paths"].resolved() if root.get("paths") is not None else root["paths"]
        if isinstance(paths, Unknown):
            raise InputError(f"{file}: its paths cannot be read ({paths.reason})")
        items = root["x-ms-paths"].members() | paths.members()
        items = {path: items[path] for path in sorted(items) if not path.startswith("x-")}
        self.operations = [each for path, item in items.items() for each in self._operations(path, item)]
        served = {operation.path for operation in self.operations}
        self.bare_paths = [
            Operation(NO_METHOD, path, self.version, item, item)
            for path, item in items.items()
            if path not in served
        ]
        """Stand-ins for the paths that have no operation."""

    def checksum(self) -> int:
        """Of all of its files, in any order."""
        return sum(map(crc32, self._files.texts()))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words of APIs at large, and those of this contract's files."""
        return Vocabulary(lambda: set().union(*map(words_of_document, self._files.texts())))

    @cached_property
    def webhooks(self) -> dict[str, list[Operation]]:
        """By name. Before OpenAPI 3.1, contracts wrote them as `x-webhooks`."""
        root = self.version.root
        items = root["x-webhooks"].members() | root["webhooks"].members()
        return {name: self._made_by_the_api(f"webhook {name}", name, item) for name, item in items.items()}

    def callbacks(self, owner: Operation) -> list[Operation]:
        """One that operations share as a component has the same name for all of them."""
        found = []
        for name, written in owner.node["callbacks"].members().items():
            if isinstance(callback := written.resolved(), Unknown):
                found += self._made_by_the_api(f"callback {name} of {owner.name}", "", written)
                continue
            is_component = callback.pointer.startswith("/components/callbacks/")
            title = last_step(callback.pointer) if is_component else f"{name} of {owner.name}"
            items = {key: item for key, item in callback.members().items() if not key.startswith("x-")}
            for key, item in items.items():
                at = f" at {key}" if len(items) > 1 else ""
                found += self._made_by_the_api(f"callback {title}{at}", key, item)
        return found

    def _made_by_the_api(self, title: str, key: str, item: Node) -> list[Operation]:
        operations = self._operations(key, item)
        return [replace(each, name=f"{each.method} {title}", is_callback=True) for each in operations]

    def node_at(self, site: Site) -> Node | None:
        file = self._files.named(site.file)
        return None if isinstance(file, Unknown) else file.root.at(site.pointer)

    def with_lines(self, sites: Iterable[Site]) -> dict[Site, Site]:
        pointers: dict[str, set[str]] = {}
        for site in sites:
            pointers.setdefault(site.file, set()).add(site.pointer)
        return {
            Site(name, pointer, None, file.folder): Site(name, pointer, line, file.folder)
            for name, wanted in pointers.items()
            if not isinstance(file := self._files.named(name), Unknown)
            for pointer, line in lines_of(file.data, wanted).items()
        }

    def _operations(self, path: str, written: Node) -> Iterator[Operation]:
        if written.value is None:  # legal: the path exists, and its operations are kept from this reader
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
        for method, each in nodes.items():
            node = each.resolved()
            if isinstance(node, Unknown):
                yield Operation(method, path, self.version, shared, each, node)
            else:
                yield Operation(method, path, self.version, shared, node)


def _version_of(root: Node, name: str) -> OpenApi3:
    written = root.get("openapi") or root.get("swagger")
    if written is None:
        hint = (
            "; it looks like a HAR, and the contract comes first"
            if root["log"].get("entries") is not None
            else ""
        )
        raise InputError(f"{name}: not an OpenAPI or Swagger document, for it names no version{hint}")
    if not (version := re.match(r"(2)(?:\.0)?$|3(?:\.([012])\b|$)", str(written))):
        raise InputError(
            f"{name}: version {str(written)[:20]} is not supported; Swagger 2.0 and OpenAPI 3.0 to 3.2 are"
        )
    if version[1]:
        return Swagger2(root, Schemas("2.0"))
    return OpenApi3(root, Schemas("3.1" if version[2] in ("1", "2") else "3.0"))
