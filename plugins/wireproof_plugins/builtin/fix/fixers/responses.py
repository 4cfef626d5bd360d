"""The fixers that change which responses an operation may give."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce

from wireproof import Site, Unknown
from wireproof_plugins.builtin.fix.fixers.schemas import admit, list_property
from wireproof_plugins.builtin.fix.fixers.sharing import refuse_shared_declaration
from wireproof_plugins.builtin.fix.fixers.writing import (
    WRITE_ONLY_CAME_BACK,
    copy_for,
    extend_list,
    needs_to_write,
    property_names,
    refuse_secrets,
    response_for,
    sent_media_type,
)
from wireproof_plugins.lib.fixing.case import Case
from wireproof_plugins.lib.fixing.edits import Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.inference.calls import SeenCalls, SeenMessages
from wireproof_plugins.lib.inference.profiles import Profile, are_alike
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.writing import with_media_ranges, words_of_media_type
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import DeclaredResponse, Media
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline


def make_header_optional(case: Case) -> Edit:
    refuse_shared_declaration(case, case.node)
    return Edit("make a header optional", [Put(case.node["required"], False)])


def keep_secret(_case: Case) -> Edit:
    """Refuse to edit, because no change to the contract can excuse a leaked `writeOnly` property."""
    raise UnfixableError(WRITE_ONLY_CAME_BACK)


def declare_status(case: Case) -> Edit:
    status = case.finding.facts["status"]
    answer = _join_messages(dict(calls.answers)[status] for calls in case.sample.calls.values())
    changes = _add_status(case, case.node, case.operations[0], status, answer)
    if status >= 500:
        return Edit("declare a server error", changes, ["5xx"])
    return Edit("declare a status", changes)


def _add_status(
    case: Case, responses: Node, operation: Operation, status: int, answer: SeenMessages
) -> list[Change]:
    """Return the changes that declare a status, reusing a declared response if one fits."""
    if "$ref" in responses.value:
        raise UnfixableError("the operation's responses are a reference, which others may share")
    if not 100 <= status < 600:
        raise UnfixableError("the status is not one of HTTP's")
    written = (
        _shared_error_response(case, operation, status, answer)
        or _copy_of_success(case, operation, status, answer)
        or response_for(case, status, answer)
    )
    later = (key for key in responses.value if key > str(status) and not key.startswith("x-"))
    return [
        Put(responses[str(status)], written, next(later, None)),
        *_extend_produces(case, operation, answer),
    ]


def _declare_success_under_default(case: Case) -> Edit | None:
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


def list_returned_property(case: Case) -> Edit:
    """List a property that a response had and its schema lacks."""
    refuse_secrets(case, [case.sample.key, *property_names(case.sample.profile)])
    return _declare_success_under_default(case) or list_property(case)


def admit_body(case: Case) -> Edit:
    """Loosen the schema that a response's body breaks, or declare the body's media type."""
    if edit := _declare_success_under_default(case):
        return edit
    if case.item:
        if case.item["keyword"] != "required":
            refuse_secrets(case, [case.sample.key])
        return admit(case)
    if case.finding.facts["sent"] is not True:
        raise UnfixableError("a contract cannot say that a JSON body is optional")
    name = sent_media_type(case)
    needs = needs_to_write(case, *words_of_media_type(name))
    if case.version == "2.0":
        changes = [
            change
            for operation in case.operations
            for change in extend_list(case, operation.node, "produces", [name])
        ]
        return Edit("declare a response's media type", changes, needs)
    answer = _join_messages(answer for _, _, answer in _responses_of_cause(case))
    media = response_for(case, 200, answer).get("content", {}).get(name, {})
    # It may be a declared document under another media type, such as `application/problem+json`.
    for declared in case.node["content"].members().values() if is_json_type(name) else ():
        schema = case.scene.contract.version.schemas.optional(declared["schema"])
        if schema and _fits(dict(answer.bodies)[name].profile, case.scene.outline(schema)):
            media = {"schema": schema.node.value}
    return Edit(
        "declare a response's media type", list(_add_to_response(case, "content", {name: media})), needs
    )


def declare_body(case: Case) -> Edit:
    """Declare a body for a response that has none in the contract."""
    answers = list(_responses_of_cause(case))
    answer = _join_messages(own for _, _, own in answers)
    key = "schema" if case.version == "2.0" else "content"
    if (written := response_for(case, 200, answer).get(key)) is None:
        raise UnfixableError("the recorder kept too little of the body")
    changes = list(_add_to_response(case, key, written))
    changes += (change for operation, _, own in answers for change in _extend_produces(case, operation, own))
    return Edit("declare a response's body", changes)


def _join_messages(answers: Iterable[SeenMessages]) -> SeenMessages:
    return reduce(SeenMessages.join, answers, SeenMessages())


def _responses_of_cause(case: Case) -> Iterator[tuple[Operation, DeclaredResponse, SeenMessages]]:
    """Yield the responses that showed the cause, each with its operation and its declaration."""
    for operation in case.operations:
        for response, answer in _with_declarations(
            operation, case.sample.calls.get(operation.name, SeenCalls())
        ):
            yield operation, response, answer


def _with_declarations(
    operation: Operation, calls: SeenCalls
) -> Iterator[tuple[DeclaredResponse, SeenMessages]]:
    """Yield the recorded responses whose status is declared, each with its declaration."""
    for status, answer in calls.answers:
        if key := operation.promises.status_key(status):
            yield operation.promises.responses[key], answer


def _responses_under(case: Case, site: Site | None) -> Iterator[SeenMessages]:
    """Yield what is known of the responses that any operation gave under the declaration at `site`."""
    for name, calls in case.scene.answers.items():
        if (operation := case.scene.operations.get(name)) and operation.unread is None:
            yield from (
                answer
                for response, answer in _with_declarations(operation, calls)
                if response.body.site == site
            )


def _add_to_response(case: Case, key: str, members: Json) -> Iterator[Change]:
    """Add `members` under `key` of the response.

    A shared response is edited if several of its users need that. Otherwise each gets a copy of its own.
    """
    shared = case.node
    users = {response.listed_at: response for _, response, _ in _responses_of_cause(case)}
    is_all = len(users) >= case.scene.references[shared.site]
    if is_all or (len(users) > 1 and not any(answer.empty for answer in _responses_under(case, shared.site))):
        if key == "schema":
            yield Put(shared[key], members)
        else:
            yield from (Put(shared[key][name], value) for name, value in members.items())
        return
    for node in map(case.at, sorted(users)):
        copy = copy_for(shared.value | {key: (shared.get(key) or {}) | members}, shared, node)
        yield Put(node, copy | {name: value for name, value in node.value.items() if name != "$ref"})


def _extend_produces(case: Case, operation: Operation, answer: SeenMessages) -> Iterator[Change]:
    """Yield the changes that add the response's media types to Swagger's `produces`."""
    listed = operation.node.get("produces") or case.root.get("produces")
    if case.version == "2.0" and listed:  # Without a list, any media type is accepted.
        declared = [Media(name, operation.node.site) for name in listed]
        bodies = with_media_ranges(answer, case.scene.names.may_write).bodies
        names = [name for name, _ in bodies if "*" not in name and select_media(declared, name) is None]
        yield from extend_list(case, operation.node, "produces", names)


def _shared_error_response(
    case: Case, operation: Operation, status: int, answer: SeenMessages
) -> Json | None:
    """Return a `$ref` to the response that most operations give this error status, if it fits."""
    if status < 400:
        return None
    listed = (other.node["responses"][str(status)] for other in case.scene.contract.operations)
    uses = Counter(
        str(response.get("$ref"))
        for response in listed
        if response.get("$ref") and response.file is operation.node.file
    )
    for reference, _ in sorted(uses.items(), key=lambda pair: (-pair[1], pair[0]))[:1]:
        found = operation.node.file.follow(reference)
        if isinstance(found, Node) and isinstance(found := found.resolved(), Node):
            content = operation.version.response_body(operation.node, found).content
            others = _join_messages(_responses_under(case, found.site))
            if _is_covered(case, answer, content) if content != () else _is_like(answer, others):
                return {"$ref": reference}
    return None


def _copy_of_success(case: Case, operation: Operation, status: int, answer: SeenMessages) -> Json | None:
    """Return a copy of a declared success response if it fits, since a 201 often has the 200's body."""
    for key, response in operation.promises.responses.items():
        if (
            key[0] == "2"
            and status < 300
            and answer.bodies
            and _is_covered(case, answer, response.body.content)
        ):
            model, part = case.at(response.body.site), "schema" if case.version == "2.0" else "content"
            if model.file is operation.node.file:
                return response_for(case, status, SeenMessages()) | {part: model.get(part)}
    return None


def _is_covered(case: Case, answer: SeenMessages, content: tuple[Media, ...] | Unknown) -> bool:
    """True if every recorded body fits one of the declared media types."""
    if isinstance(content, Unknown) or answer.empty or answer.not_json:
        return False
    return all(
        isinstance(media := select_media(content, name), Media)
        and _fits(samples.profile, case.scene.outline(media.schema))
        for name, samples in answer.bodies
    )


def _is_like(answer: SeenMessages, others: SeenMessages) -> bool:
    """True if every recorded body has the same keys and types as those of `others`."""
    known = dict(others.bodies)
    return all(
        name in known and are_alike(body.profile, known[name].profile, 1) for name, body in answer.bodies
    )


def _fits(profile: Profile, outline: Outline) -> bool:
    """True if the values have the schema's type, its required properties, and no unlisted ones.

    This is only a quick check, since the edit is judged in full afterwards.
    """
    if not profile.kinds or not profile.kinds <= outline.types:
        return False
    if profile.items and profile.items.kinds and not _fits(profile.items, outline.items):
        return False
    required = {name for root in outline.roots for name in root.assertions.get("required", ())}
    return not profile.properties or (
        profile.properties.keys() <= outline.listed and required <= profile.required
    )
