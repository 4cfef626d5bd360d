"""Relates the recorded responses to those that the contract declares."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce

from wireproof import Site, Unknown
from wireproof_plugins.builtin.fix.fixers.writing import (
    extend_list,
)
from wireproof_plugins.lib.fixing.case import Case, Scene
from wireproof_plugins.lib.fixing.edits import Change
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.inference.calls import SeenCalls, SeenMessages
from wireproof_plugins.lib.inference.profiles import Profile, are_alike
from wireproof_plugins.lib.inference.writing import with_media_ranges
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import DeclaredResponse, Media
from wireproof_plugins.lib.schema.outline import Outline


def join_messages(answers: Iterable[SeenMessages]) -> SeenMessages:
    return reduce(SeenMessages.join, answers, SeenMessages())


def with_declarations(
    operation: Operation, calls: SeenCalls
) -> Iterator[tuple[DeclaredResponse, SeenMessages]]:
    """Yield the recorded responses whose status is declared, each with its declaration."""
    for status, answer in calls.answers:
        if key := operation.promises.status_key(status):
            yield operation.promises.responses[key], answer


def responses_under(case: Case, site: Site | None) -> SeenMessages:
    """Return what is known of the responses that any operation gave under the declaration at `site`."""
    return case.scene.shared(_responses_by_site).get(site, SeenMessages())


def _responses_by_site(scene: Scene) -> dict[Site | None, SeenMessages]:
    joined = defaultdict[Site | None, SeenMessages](SeenMessages)
    for name, calls in scene.answers.items():
        if (operation := scene.operations.get(name)) and operation.unread is None:
            for response, answer in with_declarations(operation, calls):
                joined[response.body.site] = joined[response.body.site].join(answer)
    return joined


def why_no_schema(case: Case, operation: Operation, answer: SeenMessages) -> str | None:
    """Return why the recorded bodies give no schema to declare, if they do not."""
    if answer.not_json:
        return "the body is labelled as JSON and is not, which must be fixed in the server"
    offered = (
        (operation.node.get("produces") or case.root.get("produces") or ()) if case.version == "2.0" else ()
    )
    seen = [name for name, _ in answer.bodies]
    if (
        seen
        and set(seen) <= set(offered)
        and any(map(is_json_type, offered))
        and not any(map(is_json_type, seen))
    ):
        return "in Swagger its schema would hold for JSON too, and no JSON was seen"
    return None


def extend_produces(case: Case, operation: Operation, answer: SeenMessages) -> Iterator[Change]:
    """Yield the changes that add the response's media types to Swagger's `produces`."""
    listed = operation.node.get("produces") or case.root.get("produces")
    if case.version == "2.0" and listed:  # Without a list, any media type is accepted.
        declared = [Media(name, operation.node.site) for name in listed]
        bodies = with_media_ranges(answer, case.scene.names.may_write).bodies
        names = [name for name, _ in bodies if "*" not in name and select_media(declared, name) is None]
        yield from extend_list(case, operation.node, "produces", names)


def fits(profile: Profile, outline: Outline) -> bool:
    """True if the values have the schema's type, its required properties, and none that it does not describe.

    This is only a quick check, since the edit is judged in full afterwards.
    """
    if not profile.kinds or not profile.kinds <= outline.types:
        return False
    if profile.items and profile.items.kinds and not fits(profile.items, outline.items):
        return False
    required = {name for root in outline.roots for name in root.assertions.get("required", ())}
    unlisted = (member for name, member in profile.properties.items() if name not in outline.listed)
    return not profile.properties or (
        all(fits(member, outline.others) for member in unlisted) and required <= profile.required
    )


def is_covered(case: Case, answer: SeenMessages, content: tuple[Media, ...] | Unknown) -> bool:
    """True if every recorded body fits one of the declared media types."""
    if isinstance(content, Unknown) or answer.empty or answer.not_json:
        return False
    return all(
        isinstance(media := select_media(content, name), Media)
        and fits(samples.profile, case.scene.outline(media.schema))
        for name, samples in answer.bodies
    )


def is_like(answer: SeenMessages, others: SeenMessages) -> bool:
    """True if every recorded body has the same keys and types as those of `others`."""
    known = dict(others.bodies)
    return all(
        name in known and are_alike(body.profile, known[name].profile, 1) for name, body in answer.bodies
    )
