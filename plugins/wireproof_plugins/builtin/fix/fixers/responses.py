"""The fixers that change what a declared response may hold."""

from collections.abc import Iterator

from wireproof_plugins.builtin.fix.fixers.answers import (
    extend_produces,
    fits,
    join_messages,
    responses_under,
    why_no_schema,
    with_declarations,
)
from wireproof_plugins.builtin.fix.fixers.schemas import admit, list_property
from wireproof_plugins.builtin.fix.fixers.sharing import in_each_place, refuse_shared_declaration
from wireproof_plugins.builtin.fix.fixers.statuses import declare_success_under_default
from wireproof_plugins.builtin.fix.fixers.writing import (
    SECRET_CAME_BACK,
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
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.inference.writing import words_of_media_type
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.model import DeclaredResponse


@in_each_place
def make_header_optional(case: Case) -> Edit:
    refuse_shared_declaration(case, case.node)
    return Edit("make a header optional", [Put(case.node["required"], False)])


def keep_secret(_case: Case) -> Edit:
    """Refuse to edit, because no change to the contract can excuse a leaked secret."""
    raise UnfixableError(SECRET_CAME_BACK)


@in_each_place
def list_returned_property(case: Case) -> Edit:
    """List a property that a response had and its schema lacks."""
    refuse_secrets(case, [case.sample.key, *property_names(case.sample.profile)])
    if edit := declare_success_under_default(case):
        return edit
    edit = list_property(case)
    _refuse_other_type(case)
    return edit


@in_each_place
def admit_body(case: Case) -> Edit:
    """Loosen the schema that a response's body breaks, or declare the body's media type."""
    if edit := declare_success_under_default(case):
        return edit
    if case.item:
        if case.item["keyword"] != "required":
            refuse_secrets(case, [case.sample.key])
        _refuse_other_type(case)
        return admit(case)
    if case.finding.facts["sent"] is not True:
        raise UnfixableError("a contract cannot say that a JSON body is optional")
    name = sent_media_type(case)
    if name == "text/html" and case.finding.facts["json_declared"] is True:
        raise UnfixableError("a web page came in place of JSON, so the API may not have been what answered")
    needs = needs_to_write(case, *words_of_media_type(name))
    if case.version == "2.0":
        changes = [
            change
            for operation in case.operations
            for change in extend_list(case, operation.node, "produces", [name])
        ]
        return Edit("declare a response's media type", changes, needs)
    answer = join_messages(answer for _, _, answer in _responses_of_cause(case))
    media = response_for(case, 200, answer).get("content", {}).get(name, {})
    # It may be a declared document under another media type, such as `application/problem+json`.
    for declared in case.node["content"].members().values() if is_json_type(name) else ():
        schema = case.scene.contract.version.schemas.optional(declared["schema"])
        if schema and fits(dict(answer.bodies)[name].profile, case.scene.outline(schema)):
            media = {"schema": schema.node.value}
    return Edit(
        "declare a response's media type", list(_add_to_response(case, "content", {name: media})), needs
    )


def _refuse_other_type(case: Case) -> None:
    if case.sample.of_own_type.isdisjoint(case.cause.operations):
        raise UnfixableError("the body is of another type than the declared one; declare that type by hand")


@in_each_place
def declare_body(case: Case) -> Edit:
    """Declare a body for a response that has none in the contract."""
    answers = list(_responses_of_cause(case))
    answer = join_messages(own for _, _, own in answers)
    if reason := why_no_schema(case, case.operations[0], answer):
        raise UnfixableError(reason)
    key = "schema" if case.version == "2.0" else "content"
    if (written := response_for(case, 200, answer).get(key)) is None:
        raise UnfixableError("the recorder kept too little of the body")
    changes = list(_add_to_response(case, key, written))
    changes += (change for operation, _, own in answers for change in extend_produces(case, operation, own))
    return Edit("declare a response's body", changes)


def _responses_of_cause(case: Case) -> Iterator[tuple[Operation, DeclaredResponse, SeenMessages]]:
    """Yield the responses that showed the cause, each with its operation and its declaration."""
    for operation in case.operations:
        for response, answer in with_declarations(
            operation, case.sample.calls.get(operation.name, SeenCalls())
        ):
            yield operation, response, answer


def _add_to_response(case: Case, key: str, members: Json) -> Iterator[Change]:
    """Add `members` under `key` of the response.

    A shared response is edited if several of its users need that. Otherwise each gets a copy of its own.
    """
    shared = case.node
    users = {response.listed_at: response for _, response, _ in _responses_of_cause(case)}
    is_all = len(users) >= case.scene.references[shared.site]
    if is_all or (len(users) > 1 and not responses_under(case, shared.site).empty):
        if key == "schema":
            yield Put(shared[key], members)
        else:
            yield from (Put(shared[key][name], value) for name, value in members.items())
        return
    for node in map(case.at, sorted(users)):
        copy = copy_for(shared.value | {key: (shared.get(key) or {}) | members}, shared, node)
        yield Put(node, copy | {name: value for name, value in node.value.items() if name != "$ref"})
