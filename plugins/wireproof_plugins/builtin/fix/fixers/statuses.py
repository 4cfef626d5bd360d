"""The fixer that declares a status, with a response that the contract has or a new one."""

from collections import Counter
from dataclasses import replace
from itertools import chain, count

from wireproof_plugins.builtin.fix.fixers.answers import (
    extend_produces,
    is_covered,
    is_like,
    join_messages,
    responses_under,
    why_no_schema,
)
from wireproof_plugins.builtin.fix.fixers.sharing import in_each_place
from wireproof_plugins.builtin.fix.fixers.writing import (
    components_of,
    refuse_secrets,
    response_for,
)
from wireproof_plugins.lib.base.english import pascal_case
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.fixing.case import Case, Scene
from wireproof_plugins.lib.fixing.edits import Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.inference.calls import SeenCalls, SeenMessages
from wireproof_plugins.lib.inference.profiles import Profile
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.schema.nodes import Node

_FEWEST_FIELDS = 3


def declare_status(case: Case) -> Edit:
    """Declare a status. Operations that would each get the same new response share one."""
    status = case.finding.facts["status"]
    candidates = (part for part in case.by_place() if _can_share(part, status))
    parts = max(grouped(candidates, lambda part: _media_types(_answer(part, status))), key=len, default=[])
    shared = {part.cause.site for part in parts} if len(parts) > 1 else set()
    definition, reference = _define_response(parts, status) if shared else (None, None)

    @in_each_place
    def declare(part: Case) -> Edit:
        written = reference if part.cause.site in shared else None
        changes = _add_status(part, part.node, part.operations[0], status, _answer(part, status), written)
        if status >= 500:
            return Edit("declare a server error", changes, ["5xx"])
        return Edit("declare a status", changes)

    edit = declare(case)
    return replace(edit, changes=[definition, *edit.changes]) if definition else edit


def _answer(case: Case, status: int) -> SeenMessages:
    return join_messages(dict(calls.answers)[status] for calls in case.sample.calls.values())


def _media_types(answer: SeenMessages) -> tuple[tuple[str, ...], bool]:
    """Return the media types of the bodies, and whether any response had none."""
    return tuple(name for name, _ in answer.bodies), bool(answer.empty)


def _can_share(case: Case, status: int) -> bool:
    """True if the operation needs a new response for an error, and can refer to one in the main file."""
    home, answer = components_of(case.scene.contract, "responses"), _answer(case, status)
    if case.node.file is not home.file or any(node.get("$ref") for node in (case.node, home, home.parent)):
        return False
    if status not in range(400, 600) or why_no_schema(case, case.operations[0], answer):
        return False
    try:
        response_for(case, status, answer)
    except UnfixableError:  # Its body holds a secret, which must not reach the others' response.
        return False
    return not _shared_error_response(case, case.operations[0], status, answer)


def _define_response(cases: list[Case], status: int) -> tuple[Change, Json]:
    """Return the change that adds one named response for all the cases, and a reference to it."""
    answer = join_messages(_answer(case, status) for case in cases)
    bodies = tuple((name, body._replace(profile=_as_one_shape(body.profile))) for name, body in answer.bodies)
    written = response_for(cases[0], status, answer._replace(bodies=bodies))
    home, stem = components_of(cases[0].scene.contract, "responses"), pascal_case(written["description"])
    names = chain([stem], (f"{stem}{number}" for number in count(2)))
    node = home[next(name for name in names if home.get(name) in (None, written))]
    return Put(node, written), {"$ref": f"#{node.pointer}"}


def _as_one_shape(profile: Profile) -> Profile:
    """Return a map if the keys vary and the values do not, as with errors that are listed by field."""
    is_uniform = len(set(profile.properties.values())) == 1 and len(profile.properties) >= _FEWEST_FIELDS
    return profile.but(is_map=True) if is_uniform and not profile.required else profile


def _add_status(
    case: Case,
    responses: Node,
    operation: Operation,
    status: int,
    answer: SeenMessages,
    written: Json | None = None,
) -> list[Change]:
    """Return the changes that declare a status, reusing a declared response if one fits."""
    if "$ref" in responses.value:
        raise UnfixableError("the operation's responses are a reference, which others may share")
    if not 100 <= status < 600:
        raise UnfixableError("the status is not one of HTTP's")
    refuse_secrets(case, ())
    written = (
        written
        or _shared_error_response(case, operation, status, answer)
        or _copy_of_success(case, operation, status, answer)
        or response_for(case, status, SeenMessages() if why_no_schema(case, operation, answer) else answer)
    )
    later = (key for key in responses.value if key > str(status) and not key.startswith("x-"))
    return [
        Put(responses[str(status)], written, next(later, None)),
        *extend_produces(case, operation, answer),
    ]


def declare_success_under_default(case: Case) -> Edit | None:
    """Declare the success statuses that fell to `default`, or return `None` if that is not the cause.

    Beside a declared success, `default` is for errors, and must not be loosened to fit another success.
    """
    changes: list[Change] = []
    for operation in case.operations:
        promises = operation.promises
        for status, answer in case.sample.calls.get(operation.name, SeenCalls()).answers:
            falls_to_default = 200 <= status < 300 and promises.status_key(status) == "default"
            if not (falls_to_default and any(key[0] == "2" for key in promises.responses)):
                return None
            changes += _add_status(case, operation.node["responses"], operation, status, answer)
    return Edit("declare a status", changes) if changes else None


def _shared_error_response(
    case: Case, operation: Operation, status: int, answer: SeenMessages
) -> Json | None:
    """Return a `$ref` to the response that most operations give this error status, if it fits."""
    if status < 400:
        return None
    if reference := case.scene.shared(_commonest_reference, status, operation.node.file.name):
        found = operation.node.file.follow(reference)
        if isinstance(found, Node) and isinstance(found := found.resolved(), Node):
            content = operation.version.response_body(operation.node, found).content
            others = responses_under(case, found.site)
            if is_covered(case, answer, content) if content != () else is_like(answer, others):
                return {"$ref": reference}
    return None


def _commonest_reference(scene: Scene, status: int, file: str) -> str | None:
    listed = (operation.node["responses"][str(status)] for operation in scene.contract.operations)
    uses = Counter(
        str(response.get("$ref"))
        for response in listed
        if response.get("$ref") and response.file.name == file
    )
    return min(uses, key=lambda reference: (-uses[reference], reference), default=None)


def _copy_of_success(case: Case, operation: Operation, status: int, answer: SeenMessages) -> Json | None:
    """Return a copy of a declared success response if it fits, since a 201 often has the 200's body."""
    for key, response in operation.promises.responses.items():
        if (
            key[0] == "2"
            and status < 300
            and answer.bodies
            and is_covered(case, answer, response.body.content)
        ):
            model, part = case.at(response.body.site), "schema" if case.version == "2.0" else "content"
            if model.file is operation.node.file:
                return response_for(case, status, SeenMessages()) | {part: model.get(part)}
    return None
