"""Edits to which calls a contract has, and who may make them."""

from collections.abc import Iterator

from wireproof import Unknown
from wireproof_plugins.builtin.fix.fixers.requests import require_served
from wireproof_plugins.builtin.fix.fixers.writing import bodies_of, extended
from wireproof_plugins.lib.fixing.case import Case
from wireproof_plugins.lib.fixing.edits import Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.learning.headers import Credential
from wireproof_plugins.lib.learning.operations import LearnedOperation
from wireproof_plugins.lib.learning.writing import OperationWriter
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.schema.inference.writer import Json
from wireproof_plugins.lib.schema.nodes import Node

_METHODS = ("GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH")


def declare_path(case: Case) -> Edit:
    require_served(case)
    if case.finding.facts["slashed_variable"]:
        return Edit("let a path variable hold slashes", [Put(case.node["x-multi-segment"], True)])
    if case.finding.facts["near_path"]:
        raise UnfixableError("it misses a declared path only by its slashes, dots or case")
    return declare_operation(case)


def declare_operation(case: Case) -> Edit:
    require_served(case)
    changes = [change for learned in _called(case) for change in _declared(case, learned)]
    if not changes and case.scene.has_learned:
        raise UnfixableError("it is a page or an asset, or has a method that the contract cannot declare")
    return Edit("add an operation", changes, ["operations"])


def open_operation(case: Case) -> Edit:
    return Edit("admit anonymous calls", list(extended(case, case.node, "security", [{}])), ["anonymous"])


def _called(case: Case) -> Iterator[LearnedOperation]:
    """A finding names its calls with `{id}` for what may be a value, so they may be of several."""
    method, _, path = case.finding.operation.partition(" ")
    index: PathIndex[LearnedOperation] = PathIndex()
    for each in case.scene.undeclared:
        if each.method == method and method in _METHODS:
            index.place(each.template.path, each.template.spanning)[0].append(each)
    segments = path.split("/")[1:]
    for operations, _ in index.matches(segments, segments):
        yield from operations
        return


def _declared(case: Case, learned: LearnedOperation) -> Iterator[Change]:
    answers = tuple((status, bodies_of(each)) for status, each in learned.calls.answers if status < 500)
    if not any(status < 400 for status, _ in answers):
        return
    writer = OperationWriter(case.version, case.scene.names, name_scheme=lambda each: _scheme(case, each))
    written: Json = writer.operation(learned.method, learned.calls._replace(answers=answers))
    # Where the contract states a requirement for all, opening this operation is a decision of its own.
    if case.root.get("security") or "" in writer.schemes or not written.get("security"):
        written.pop("security", None)
    paths = case.root["paths"].resolved() if case.root["paths"].get("$ref") else case.root["paths"]
    item = case.at(paths.site if not isinstance(paths, Unknown) else None)[learned.template.path]
    if item.get("$ref") and isinstance(target := item.resolved(), Node):
        item = target
    listed = (each.resolved() for each in item["parameters"].items())
    shared = {each.get("name") for each in listed if isinstance(each, Node) and each.get("in") == "path"}
    own = [each for each in writer.path_parameters([learned]) if each["name"] not in shared]
    if parameters := own + written.pop("parameters", []):
        written = {"parameters": parameters} | written
    yield Put(item[learned.method.lower()], written)


def _scheme(case: Case, credential: Credential) -> str:
    """The contract's name for it; empty if it has none."""
    location = "authorization" if credential.location == "http" else credential.location
    for name, scheme in case.scene.contract.version.schemes.items():
        if (scheme.location, scheme.key.lower()) == (location, credential.name.lower()):
            return name
    return ""
