"""A contract: its operations, each read only when traffic reaches it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wireproof import InputError, Site, Unknown
from wireproof_plugins.lib.base.lines import lines_of
from wireproof_plugins.lib.openapi.model import Promises
from wireproof_plugins.lib.openapi.operations import OpenApi3
from wireproof_plugins.lib.openapi.swagger2 import Swagger2
from wireproof_plugins.lib.schema.dialect import Schemas
from wireproof_plugins.lib.schema.nodes import Files, Node

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
ANY_METHOD, NO_METHOD = "*", "(none)"


@dataclass(eq=False)
class Operation:
    method: str
    path: str
    version: OpenApi3
    path_item: Node
    node: Node
    unread: Unknown | None = None
    """Why it cannot be read. For a whole path item, the method is `*`."""

    @cached_property
    def name(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def promises(self) -> Promises:
        return self.version.promises(self.method, self.path_item, self.node)

    def multi_segment_names(self) -> set[str]:
        """Path parameters marked `x-multi-segment`, which may be empty or hold slashes."""
        # This runs for every operation before any traffic is read, so it looks at raw values first.
        names = set()
        for owner in (self.path_item, self.node):
            for written in listed if isinstance(listed := owner.get("parameters"), list) else ():
                if isinstance(written, dict) and isinstance(reference := written.get("$ref"), str):
                    target = owner.file.follow(reference)
                    written = target.value if isinstance(target, Node) else None
                if (
                    isinstance(written, dict)
                    and written.get("x-multi-segment")
                    and written.get("in") == "path"
                ):
                    names.add(str(written.get("name")))
        return names


class Contract:
    def __init__(self, file: str | Path, home: Path, roots: Sequence[Path] | None = None) -> None:
        """`roots` are the folders that `$ref` may reach: by default the contract's own and `home`."""
        self._files = Files(str(file), home, roots)
        root = self._files.main.root
        self.version = _version_of(root, str(file))
        self.site = (root["paths"] if root.get("paths") else root).site
        paths = root["paths"].resolved() if root.get("paths") is not None else root["paths"]
        if isinstance(paths, Unknown):
            raise InputError(f"{file}: its paths cannot be read ({paths.reason})")
        self.operations = [
            operation
            for path, item in paths.members().items()
            if not path.startswith("x-")
            for operation in self._operations(path, item)
        ]
        served = {operation.path for operation in self.operations}
        self.bare_paths = [
            Operation(NO_METHOD, path, self.version, paths[path], paths[path])
            for path in sorted(paths.value if isinstance(paths.value, dict) else ())
            if path not in served and not path.startswith("x-")
        ]
        """Stand-ins for the paths that have no operation."""

    def with_lines(self, sites: Iterable[Site]) -> dict[Site, Site]:
        pointers: dict[str, set[str]] = {}
        for site in sites:
            pointers.setdefault(site.file, set()).add(site.pointer)
        return {
            Site(name, pointer): Site(name, pointer, line)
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
            name.upper(): owner[name] for owner in (item, written) for name in _METHODS if name in owner.value
        }
        nodes |= {name.upper(): node for name, node in item["additionalOperations"].members().items()}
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
