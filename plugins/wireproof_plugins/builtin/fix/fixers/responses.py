"""Edits to what an operation may answer."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce

from wireproof import Site, Unknown
from wireproof_plugins.builtin.fix.fixers.schemas import admit, list_property
from wireproof_plugins.builtin.fix.fixers.sharing import refuse_shared_part
from wireproof_plugins.builtin.fix.fixers.writing import (
    extended,
    names_in,
    needs_to_write,
    refuse_secrets,
    relocated,
    response_for,
    sent_media_type,
)
from wireproof_plugins.lib.fixing.case import Case
from wireproof_plugins.lib.fixing.edits import Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.inference.calls import SeenCalls, SeenMessages
from wireproof_plugins.lib.inference.profiles import Profile, are_alike
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.writing import with_media_ranges, words_of_media_type
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.media import is_json_type, select_media
from wireproof_plugins.lib.openapi.model import DeclaredResponse, Media
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline


def make_header_optional(case: Case) -> Edit:
    refuse_shared_part(case, case.node)
    return Edit("make a header optional", [Put(case.node["required"], False)])


def declare_status(case: Case) -> Edit:
    status = case.finding.facts["status"]
    answer = _joined(dict(calls.answers)[status] for calls in case.sample.calls.values())
    changes = _with_status(case, case.node, case.operations[0], status, answer)
    if status >= 500:
        return Edit("declare a server error", changes, ["5xx"])
    return Edit("declare a status", changes)


def _with_status(
    case: Case, responses: Node, operation: Operation, status: int, answer: SeenMessages
) -> list[Change]:
    if "$ref" in responses.value:
        raise UnfixableError("the operation's responses are a reference, which others may share")
    if not 100 <= status < 600:
        raise UnfixableError("the status is not one of HTTP's")
    written = (
        _customary(case, operation, status, answer)
        or _as_the_success(case, operation, status, answer)
        or response_for(case, status, answer)
    )
    later = (key for key in responses.value if key > str(status) and not key.startswith("x-"))
    return [Put(responses[str(status)], written, next(later, None)), *_produces(case, operation, answer)]


def _out_of_default(case: Case) -> Edit | None:
    """Beside a declared success, `default` is for errors, and must not be loosened to fit another success."""
    changes: list[Change] = []
    for operation in case.operations:
        promises = operation.promises
        for status, answer in case.sample.calls.get(operation.name, SeenCalls()).answers:
            is_stray = 200 <= status < 300 and promises.status_key(status) == "default"
            if not (is_stray and any(key[0] == "2" for key in promises.responses)):
                return None
            changes += _with_status(case, operation.node["responses"], operation, status, answer)
    return Edit("declare a status", changes) if changes else None


def list_answered_property(case: Case) -> Edit:
    refuse_secrets(case, [case.sample.key, *names_in(case.sample.profile)])
    return _out_of_default(case) or list_property(case)


def admit_body(case: Case) -> Edit:
    if edit := _out_of_default(case):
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
        changes = [each for one in case.operations for each in extended(case, one.node, "produces", [name])]
        return Edit("declare a response's media type", changes, needs)
    answer = _joined(answer for _, _, answer in _answers(case))
    media = response_for(case, 200, answer).get("content", {}).get(name, {})
    # The same document under another name, as with `application/problem+json`.
    for declared in case.node["content"].members().values() if is_json_type(name) else ():
        schema = case.scene.contract.version.schemas.optional(declared["schema"])
        if schema and _fits(dict(answer.bodies)[name].profile, case.scene.outline(schema)):
            media = {"schema": schema.node.value}
    return Edit("declare a response's media type", list(_added(case, "content", {name: media})), needs)


def declare_body(case: Case) -> Edit:
    answers = list(_answers(case))
    answer = _joined(each for _, _, each in answers)
    key = "schema" if case.version == "2.0" else "content"
    if (written := response_for(case, 200, answer).get(key)) is None:
        raise UnfixableError("the recorder kept too little of the body")
    changes = list(_added(case, key, written))
    changes += (each for operation, _, own in answers for each in _produces(case, operation, own))
    return Edit("declare a response's body", changes)


def _joined(answers: Iterable[SeenMessages]) -> SeenMessages:
    return reduce(SeenMessages.join, answers, SeenMessages())


def _answers(case: Case) -> Iterator[tuple[Operation, DeclaredResponse, SeenMessages]]:
    """Those that showed the cause, each with the response that is declared for it."""
    for operation in case.operations:
        for response, answer in _declared(operation, case.sample.calls.get(operation.name, SeenCalls())):
            yield operation, response, answer


def _declared(operation: Operation, calls: SeenCalls) -> Iterator[tuple[DeclaredResponse, SeenMessages]]:
    for status, answer in calls.answers:
        if key := operation.promises.status_key(status):
            yield operation.promises.responses[key], answer


def _others(case: Case, site: Site | None) -> Iterator[SeenMessages]:
    """What is known of the answers that any operation gave under the response at `site`."""
    for name, calls in case.scene.answers.items():
        if (operation := case.scene.operations.get(name)) and operation.unread is None:
            yield from (answer for each, answer in _declared(operation, calls) if each.body.site == site)


def _added(case: Case, key: str, members: Json) -> Iterator[Change]:
    """A shared response is edited if several of its users need that. Else each gets a copy of its own."""
    shared = case.node
    users = {each.listed_at: each for _, each, _ in _answers(case)}
    is_all = len(users) >= case.scene.references[shared.site]
    if is_all or (len(users) > 1 and not any(each.empty for each in _others(case, shared.site))):
        if key == "schema":
            yield Put(shared[key], members)
        else:
            yield from (Put(shared[key][name], value) for name, value in members.items())
        return
    for node in map(case.at, sorted(users)):
        copy = relocated(shared.value | {key: (shared.get(key) or {}) | members}, shared, node)
        yield Put(node, copy | {name: value for name, value in node.value.items() if name != "$ref"})


def _produces(case: Case, operation: Operation, answer: SeenMessages) -> Iterator[Change]:
    listed = operation.node.get("produces") or case.root.get("produces")
    if case.version == "2.0" and listed:  # with none, any media type is taken
        declared = [Media(name, operation.node.site) for name in listed]
        bodies = with_media_ranges(answer, case.scene.names.may_write).bodies
        names = [name for name, _ in bodies if "*" not in name and select_media(declared, name) is None]
        yield from extended(case, operation.node, "produces", names)


def _customary(case: Case, operation: Operation, status: int, answer: SeenMessages) -> Json | None:
    """The shared response that other operations give this status, if the answer is one of those."""
    if status < 400:
        return None
    listed = (each.node["responses"][str(status)] for each in case.scene.contract.operations)
    uses = Counter(
        str(each.get("$ref")) for each in listed if each.get("$ref") and each.file is operation.node.file
    )
    for reference, _ in sorted(uses.items(), key=lambda each: (-each[1], each[0]))[:1]:
        found = operation.node.file.follow(reference)
        if isinstance(found, Node) and isinstance(found := found.resolved(), Node):
            content = operation.version.response_body(operation.node, found).content
            others = _joined(_others(case, found.site))
            if _is_covered(case, answer, content) if content != () else _is_like(answer, others):
                return {"$ref": reference}
    return None


def _as_the_success(case: Case, operation: Operation, status: int, answer: SeenMessages) -> Json | None:
    """A 201 most often has the body of the 200 beside it."""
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
    if isinstance(content, Unknown) or answer.empty or answer.garbled:
        return False
    return all(
        isinstance(media := select_media(content, name), Media)
        and _fits(samples.profile, case.scene.outline(media.schema))
        for name, samples in answer.bodies
    )


def _is_like(answer: SeenMessages, others: SeenMessages) -> bool:
    known = dict(others.bodies)
    return all(
        name in known and are_alike(each.profile, known[name].profile, 1) for name, each in answer.bodies
    )


def _fits(found: Profile, outline: Outline) -> bool:
    """At a glance: it is of that type, has what is required, and has nothing that is not listed."""
    if not found.kinds or not found.kinds <= outline.types:
        return False
    if found.items and found.items.kinds and not _fits(found.items, outline.items):
        return False
    required = {name for each in outline.roots for name in each.assertions.get("required", ())}
    return not found.properties or (found.properties.keys() <= outline.listed and required <= found.required)
