"""Fixers that draft a schema from traffic, for a body whose schema is empty or absent."""

from collections.abc import Iterable

from wireproof import Unknown
from wireproof_plugins.builtin.fix.fixers.answers import with_declarations
from wireproof_plugins.builtin.fix.fixers.writing import property_names, refuse_secrets, schema_of
from wireproof_plugins.lib.fixing.case import Case
from wireproof_plugins.lib.fixing.edits import Edit, Put, UnfixableError
from wireproof_plugins.lib.inference.calls import SeenCalls, SeenMessages
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.schema.nodes import Node


def draft_response_schema(case: Case) -> Edit:
    node, profile = _open_place(
        case,
        (
            (response.body, answer)
            for operation in case.operations
            for response, answer in with_declarations(
                operation, case.sample.calls.get(operation.name, SeenCalls())
            )
        ),
    )
    refuse_secrets(case, property_names(profile))
    return _drafted(case, node, profile)


def draft_request_schema(case: Case) -> Edit:
    calls = ((operation, case.sample.calls.get(operation.name, SeenCalls())) for operation in case.operations)
    messages = ((operation.promises.body, seen.request) for operation, seen in calls if seen.request)
    return _drafted(case, *_open_place(case, messages))


def _open_place(case: Case, messages: Iterable[tuple[Body, SeenMessages]]) -> tuple[Node, Profile]:
    """Return where the schema belongs, and the profile of the bodies that were held against it."""
    node, profile = None, NOTHING
    for body, seen in messages:
        declared = () if isinstance(body.content, Unknown) else body.content
        for name, values in seen.bodies:
            if isinstance(media := select_media(declared, name), Media) and media.is_unconstrained:
                node, profile = case.at(media.site)["schema"], join(profile, values.profile)
    if node is None or not profile.kinds:
        raise UnfixableError("no call that was served has a recorded body other than null")
    return node, profile


def _drafted(case: Case, node: Node, profile: Profile) -> Edit:
    """Add the drafted keywords to the schema, which keeps its title and description."""
    written = node.value if isinstance(node.value, dict) else {}
    if not written.keys().isdisjoint(("$ref", "allOf")):
        raise UnfixableError("its empty schema is shared, and other uses of it may need to stay open")
    if not (drafted := schema_of(case, profile)):
        raise UnfixableError("the bodies have too little in common")
    changes = [Put(node[key], value) for key, value in drafted.items()] if written else [Put(node, drafted)]
    return Edit("describe a body", changes, ["schemas"])
