"""The fixers that add operations to a contract, or change who may call them."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from wireproof import Unknown
from wireproof_plugins.builtin.fix.fixers.requests import require_served
from wireproof_plugins.builtin.fix.fixers.sharing import in_each_place, uses_of
from wireproof_plugins.builtin.fix.fixers.writing import bodies_of, copy_for, extend_list, response_for
from wireproof_plugins.lib.fixing.case import Case, Scene
from wireproof_plugins.lib.fixing.edits import Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.inference.learner import LearnedOperation, index_of
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.security import SeenCredential
from wireproof_plugins.lib.inference.writing import OperationWriter
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.schema.nodes import Node

_METHODS = ("GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH")


def declare_path(case: Case) -> Edit:
    """Let a path variable hold slashes if that makes the call match, or else add an operation."""
    require_served(case)
    name, near = case.finding.facts["slashed_variable"], case.finding.facts["near_path"]
    if name:
        return Edit("let a path variable hold slashes", list(_allow_slashes(case)))
    if near:
        raise UnfixableError("it misses a declared path only by its slashes, dots or case")
    return declare_operation(case)


def declare_operation(case: Case) -> Edit:
    """Add the operations that were learned from the unmatched calls."""
    require_served(case)
    called = dict.fromkeys(_learned_operations(case))
    changes = [change for learned in called for change in _add_operation(case, learned)]
    if not changes and case.scene.has_learned:
        if not any(method in _METHODS for method, _ in case.sample.missed):
            raise UnfixableError("the contract cannot declare its method")
        raise UnfixableError("the calls show no operation that could be declared")
    # A variable that stands in for a route would also match every other undeclared route beside it.
    is_guess = any(learned.template.is_guess for learned in called)
    return Edit("add an operation", changes, ["operations", "names"] if is_guess else ["operations"])


@in_each_place
def open_operation(case: Case) -> Edit:
    """Let an operation be called without credentials."""
    return Edit("admit anonymous calls", list(extend_list(case, case.node, "security", [{}])), ["anonymous"])


def _nearly_matched_operations(case: Case) -> list[Operation]:
    """Return the operations whose paths the calls almost matched."""
    paths = {finding.facts["near_path"] for finding in case.cause.outcomes}
    return [operation for operation in case.scene.contract.operations if operation.path in paths]


def _allow_slashes(case: Case) -> Iterator[Change]:
    """Mark a path variable as multi-segment. If other paths share it, edit a copy instead."""
    shared, flag = case.node, "x-multi-segment"
    uses = {
        use.site: use for operation in _nearly_matched_operations(case) for use in uses_of(shared, operation)
    }
    if len(uses) >= case.scene.references[shared.site]:
        yield Put(shared[flag], True)
    else:
        yield from (Put(use, copy_for(shared.value | {flag: True}, shared, use)) for use in uses.values())


def _learned_operations(case: Case) -> Iterator[LearnedOperation]:
    """Yield the learned operations that the cause's calls match. One finding may stand for several."""
    index = case.scene.shared(_index_of_undeclared)
    for method, segments in sorted(case.sample.missed):
        matches = index.matches(list(map(quote, segments)), list(segments)) if method in _METHODS else ()
        found = (learned for operations, _ in matches for learned in operations if learned.method == method)
        yield from islice(found, 1)


def _index_of_undeclared(scene: Scene) -> PathIndex[LearnedOperation]:
    return index_of(scene.undeclared)


def _add_operation(case: Case, learned: LearnedOperation) -> Iterator[Change]:
    """Yield the change that adds a learned operation, unless none of its calls succeeded."""
    answers = tuple((status, bodies_of(answer)) for status, answer in learned.calls.answers if status < 500)
    if not any(status < 400 for status, _ in answers):
        return
    writer = OperationWriter(
        case.version, case.scene.names, name_scheme=lambda credential: _declared_scheme_name(case, credential)
    )
    written: Json = writer.operation(learned.method, learned.calls._replace(answers=answers))
    written["responses"] = {str(status): response_for(case, status, answer) for status, answer in answers}
    # If the contract has a global requirement, overriding it for this operation is a separate decision.
    if case.root.get("security") or "" in writer.schemes or not written.get("security"):
        written.pop("security", None)
    paths = case.root["paths"].resolved() if case.root["paths"].get("$ref") else case.root["paths"]
    item = case.at(paths.site if not isinstance(paths, Unknown) else None)[learned.template.path]
    if item.get("$ref") and isinstance(target := item.resolved(), Node):
        item = target
    listed = (parameter.resolved() for parameter in item["parameters"].items())
    shared = {
        parameter.get("name")
        for parameter in listed
        if isinstance(parameter, Node) and parameter.get("in") == "path"
    }
    own = [parameter for parameter in writer.path_parameters([learned]) if parameter["name"] not in shared]
    if parameters := own + written.pop("parameters", []):
        written = {"parameters": parameters} | written
    yield Put(item[learned.method.lower()], written)


def _declared_scheme_name(case: Case, credential: SeenCredential) -> str:
    """Return the contract's name for a credential's scheme, or an empty string if it has none."""
    location = "authorization" if credential.location == "http" else credential.location
    for name, scheme in case.scene.contract.version.schemes.items():
        if (scheme.location, scheme.key.lower()) == (location, credential.name.lower()):
            return name
    return ""
