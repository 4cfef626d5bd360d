"""Edits to which calls a contract has, and who may make them."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from wireproof import Unknown
from wireproof_plugins.builtin.fix.fixers.requests import require_served
from wireproof_plugins.builtin.fix.fixers.sharing import uses_of
from wireproof_plugins.builtin.fix.fixers.writing import bodies_of, extended, relocated, response_for
from wireproof_plugins.lib.fixing.case import Case
from wireproof_plugins.lib.fixing.edits import Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.inference.learner import LearnedOperation
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.security import SeenCredential
from wireproof_plugins.lib.inference.writing import OperationWriter
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.schema.nodes import Node

_METHODS = ("GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH")


def declare_path(case: Case) -> Edit:
    require_served(case)
    name, near = case.finding.facts["slashed_variable"], case.finding.facts["near_path"]
    if name:
        return Edit("let a path variable hold slashes", list(_with_slashes(case)))
    if near:
        raise UnfixableError("it misses a declared path only by its slashes, dots or case")
    return declare_operation(case)


def declare_operation(case: Case) -> Edit:
    require_served(case)
    called = dict.fromkeys(_called(case))
    changes = [change for learned in called for change in _declared(case, learned)]
    if not changes and case.scene.has_learned:
        raise UnfixableError("it is a page or an asset, or has a method that the contract cannot declare")
    # A variable in the place of a route would pass every other undeclared route beside it.
    is_guess = any(learned.template.is_guess for learned in called)
    return Edit("add an operation", changes, ["operations", "names"] if is_guess else ["operations"])


def open_operation(case: Case) -> Edit:
    return Edit("admit anonymous calls", list(extended(case, case.node, "security", [{}])), ["anonymous"])


def _nearly_called(case: Case) -> list[Operation]:
    paths = {each.facts["near_path"] for each in case.cause.outcomes}
    return [each for each in case.scene.contract.operations if each.path in paths]


def _with_slashes(case: Case) -> Iterator[Change]:
    """Where other paths share the variable, these get a copy of it."""
    shared, flag = case.node, "x-multi-segment"
    uses = {each.site: each for one in _nearly_called(case) for each in uses_of(shared, one)}
    if len(uses) >= case.scene.references[shared.site]:
        yield Put(shared[flag], True)
    else:
        yield from (Put(use, relocated(shared.value | {flag: True}, shared, use)) for use in uses.values())


def _called(case: Case) -> Iterator[LearnedOperation]:
    """Those that the calls behind the cause are filed under. One finding may stand for several."""
    index: PathIndex[LearnedOperation] = PathIndex()
    for learned in case.scene.undeclared:
        index.place(learned.template.path, learned.template.spanning)[0].append(learned)
    for method, segments in sorted(case.sample.missed):
        matches = index.matches(list(map(quote, segments)), list(segments)) if method in _METHODS else ()
        found = (learned for operations, _ in matches for learned in operations if learned.method == method)
        yield from islice(found, 1)


def _declared(case: Case, learned: LearnedOperation) -> Iterator[Change]:
    answers = tuple((status, bodies_of(each)) for status, each in learned.calls.answers if status < 500)
    if not any(status < 400 for status, _ in answers):
        return
    writer = OperationWriter(case.version, case.scene.names, name_scheme=lambda each: _scheme(case, each))
    written: Json = writer.operation(learned.method, learned.calls._replace(answers=answers))
    written["responses"] = {str(status): response_for(case, status, each) for status, each in answers}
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


def _scheme(case: Case, credential: SeenCredential) -> str:
    """The contract's name for it; empty if it has none."""
    location = "authorization" if credential.location == "http" else credential.location
    for name, scheme in case.scene.contract.version.schemes.items():
        if (scheme.location, scheme.key.lower()) == (location, credential.name.lower()):
            return name
    return ""
