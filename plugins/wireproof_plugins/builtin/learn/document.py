"""Assembles learned operations into an OpenAPI 3.1 document."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby

from wireproof_plugins.lib.base.english import camel_case, is_collection, is_prefix, noun_of, split_suffix
from wireproof_plugins.lib.inference.learner import LearnedOperation
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.writing import OperationWriter

VERSION = "3.1.0"
VERBS = {
    "GET": "get",
    "POST": "create",
    "PUT": "put",
    "PATCH": "update",
    "DELETE": "delete",
    "HEAD": "head",
    "OPTIONS": "options",
    "TRACE": "trace",
}
"""The methods that OpenAPI 3.1 can declare, in writing order, each with its verb for an `operationId`."""
_ABOUT = (
    "Drafted from recorded traffic by `wireproof learn`. The API may accept and return more than was seen."
)


def document(
    operations: Sequence[LearnedOperation], names: NameEvidence, servers: Sequence[str], title: str
) -> Json:
    """Return the whole contract. `operations` must be sorted by path."""
    writer = OperationWriter(VERSION, names, operations)
    paths: Json = {}
    written: list[Json] = []
    ids: set[str] = set()
    for path, group in groupby(operations, lambda operation: operation.template.path):
        members = sorted(group, key=lambda operation: list(VERBS).index(operation.method))
        item = paths[path] = {"parameters": listed} if (listed := writer.path_parameters(members)) else {}
        for operation in members:
            ids.add(name := next(name for name in _operation_ids(operation) if name not in ids))
            labels = {"operationId": name} | ({"tags": words[:1]} if (words := _words(path)) else {})
            written.append(labels | writer.operation(operation.method, operation.calls))
            item[operation.method.lower()] = written[-1]
    components = {"schemas": writer.schemas(), "securitySchemes": dict(sorted(writer.schemes.items()))}
    parts = {
        "openapi": VERSION,
        "info": {"title": title, "version": "0.1.0", "description": _ABOUT},
        "servers": [{"url": url} for url in servers],
        "security": _hoist_security(written),
        "paths": paths,
        "components": {key: value for key, value in components.items() if value},
    }
    return {key: value for key, value in parts.items() if value}


def _words(path: str) -> list[str]:
    """Return the fixed segments of a path, without a prefix such as `/api/v1`."""
    return [
        segment
        for segment in path.split("/")
        if noun_of(segment) and "{" not in segment and not is_prefix(segment)
    ]


def _operation_ids(operation: LearnedOperation) -> Iterator[str]:
    """Return an id such as `listRepoIssues`, followed by longer ones for when that is taken."""
    path, method = operation.template.path, operation.method
    words, verb = _words(path) or ["root"], VERBS[method]
    is_many = is_collection(path.rstrip("/").rpartition("/")[2])
    if method == "POST" and not is_many:
        verb = "post"
    stem, suffix = split_suffix(path.rstrip("/"))
    last = noun_of(words[-1]) if stem.endswith("}") or verb == "create" else split_suffix(words[-1])[0]
    verb = "list" if is_many and method == "GET" else verb
    name = camel_case(" ".join([verb, *map(noun_of, words[:-1]), last, suffix]))
    by = [camel_case(f"{name} by {variable}") for variable in operation.template.variables[-1:]]
    return chain([name], by, (f"{name}{number}" for number in count(2)))


def _hoist_security(operations: list[Json]) -> list[Json]:
    """Remove the commonest security requirement from the operations, and return it for the root.

    Nothing moves if some operation's requirement is unknown, since that operation would inherit it.
    """
    if not all("security" in operation for operation in operations):
        return []
    commonest = Counter(repr(operation["security"]) for operation in operations).most_common(1)[0][0]
    taken: list[list[Json]] = [
        operation.pop("security") for operation in operations if repr(operation["security"]) == commonest
    ]
    return taken[0]
