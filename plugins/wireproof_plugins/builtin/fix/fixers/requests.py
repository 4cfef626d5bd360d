"""The fixers that accept what clients sent. Each needs `--allow requests`, and a call that was served."""

from collections.abc import Callable
from functools import reduce, wraps

from wireproof_plugins.builtin.fix.fixers.schemas import admit, list_property
from wireproof_plugins.builtin.fix.fixers.sharing import in_each_place, refuse_shared_declaration
from wireproof_plugins.builtin.fix.fixers.writing import (
    extend_list,
    needs_to_write,
    sent_media_type,
    writer_of,
)
from wireproof_plugins.lib.fixing.case import Case, Fixer
from wireproof_plugins.lib.fixing.edits import Append, Change, Edit, Put, UnfixableError
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.inference.calls import SeenCalls, SeenMessages
from wireproof_plugins.lib.inference.contents import is_form
from wireproof_plugins.lib.inference.values import as_text
from wireproof_plugins.lib.inference.writing import with_media_ranges, words_of_media_type


def require_served(case: Case) -> None:
    if not case.sample.was_served:
        raise UnfixableError("the server did not serve the request")


def _request_fixer(fixer: Callable[[Case], Edit]) -> Fixer:
    """Wrap a fixer so that it needs a served call and `--allow requests`."""

    @wraps(fixer)
    def guarded(case: Case) -> Edit:
        require_served(case)
        edit = fixer(case)
        return Edit(f"{edit.summary}, in requests", edit.changes, ["requests", *edit.needs])

    return in_each_place(guarded)


accept_value = _request_fixer(admit)
accept_property = _request_fixer(list_property)


@_request_fixer
def make_parameter_optional(case: Case) -> Edit:
    refuse_shared_declaration(case, case.node)
    return Edit("make a parameter optional", [Put(case.node["required"], False)])


@_request_fixer
def make_body_optional(case: Case) -> Edit:
    if case.node.get("required") is not True:
        raise UnfixableError("several fields of the form are required")
    refuse_shared_declaration(case, case.node)
    return Edit("make a body optional", [Put(case.node["required"], False)])


@_request_fixer
def declare_query_key(case: Case) -> Edit:
    name, calls = case.sample.key, _all_calls(case)
    if name not in calls.keys_with_values:
        raise UnfixableError("the key may be data or a credential")
    written = writer_of(case).parameter(name, "query", as_text(calls.query.profile.properties[name]), False)
    changes = [Append(case.node["parameters"], written)]
    return Edit("declare a query parameter", changes, needs_to_write(case, name))


@_request_fixer
def declare_media_type(case: Case) -> Edit:
    name, body = sent_media_type(case), case.node
    needs = needs_to_write(case, *words_of_media_type(name))
    if case.version == "2.0":
        if is_form(name) and body.get("in") == "body":
            raise UnfixableError("Swagger 2.0 cannot declare a form beside a body")
        changes = [
            change
            for operation in case.operations
            for change in extend_list(case, operation.node, "consumes", [name])
        ]
        return Edit("declare a media type", changes, needs)
    refuse_shared_declaration(case, body)
    media = writer_of(case).request_body("PATCH", _all_requests(case)).get("content", {}).get(name, {})
    if is_json_type(name) or is_form(name):  # It most likely has the same fields.
        alike = (
            declared
            for key, declared in body["content"].members().items()
            if is_json_type(key) or is_form(key)
        )
        media = next(
            ({"schema": declared.get("schema")} for declared in alike if declared.get("schema")), media
        )
    return Edit("declare a media type", [Put(body["content"][name], media)], needs)


@_request_fixer
def declare_body(case: Case) -> Edit:
    # It is written as for a PATCH, with no property required. The body is optional, as calls may lack it.
    writer, request = writer_of(case), _all_requests(case)._replace(empty=frozenset([""]))
    changes: list[Change] = []
    if case.version == "2.0":
        changes += (
            Append(case.node["parameters"], parameter)
            for parameter in writer.body_parameters("PATCH", request)
        )
        bodies = with_media_ranges(request, case.scene.names.may_write).bodies
        changes += extend_list(case, case.node, "consumes", (name for name, _ in bodies))
    elif written := writer.request_body("PATCH", request):
        changes.append(Put(case.node["requestBody"], written, before="responses"))
    if not changes:
        raise UnfixableError("the recorder kept too little of the body")
    return Edit("declare a body", changes)


def _all_calls(case: Case) -> SeenCalls:
    return reduce(SeenCalls.join, case.sample.calls.values(), SeenCalls())


def _all_requests(case: Case) -> SeenMessages:
    return _all_calls(case).request or SeenMessages()
