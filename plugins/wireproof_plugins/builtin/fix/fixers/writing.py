"""Builds the schemas, responses and list items that fixers add to a contract."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from wireproof_plugins.lib.fixing.case import Case, schemas_of
from wireproof_plugins.lib.fixing.edits import Append, Change, Drop, Edit, Put, UnfixableError
from wireproof_plugins.lib.inference.calls import SeenMessages
from wireproof_plugins.lib.inference.profiles import Profile
from wireproof_plugins.lib.inference.schemas import Json, SchemaWriter, map_finder
from wireproof_plugins.lib.inference.writing import OperationWriter, all_optional
from wireproof_plugins.lib.openapi.media import is_json_type
from wireproof_plugins.lib.schema.model import reachable_from
from wireproof_plugins.lib.schema.nodes import Node

_CAME_BACK = "a writeOnly property came back, which only the server can put right"


def keep_secret(_case: Case) -> Edit:
    raise UnfixableError(_CAME_BACK)


def refuse_secrets(case: Case, names: Iterable[str]) -> None:
    """For properties that an edit would declare in a response. The operation's other bodies may mark them."""
    promises = [each.promises for each in case.operations if each.unread is None]
    bodies = [each.body for each in promises]
    bodies += (response.body for each in promises for response in each.responses.values())
    wanted = set(names)
    for schema in reachable_from(each for body in bodies for each in schemas_of(body)):
        for name, child in schema.parts.get("properties", {}).items():
            if name in wanted and case.scene.outline(child).marks("writeOnly"):
                raise UnfixableError(_CAME_BACK)


def names_in(found: Profile) -> Iterator[str]:
    """Those of the properties, at any depth."""
    yield from found.properties
    for each in filter(None, (*found.properties.values(), found.items, found.others)):
        yield from names_in(each)


_FEWEST_TO_TELL = 2


def writer_of(case: Case) -> OperationWriter:
    return OperationWriter(case.version, case.scene.names)


def schema_of(case: Case, found: Profile) -> Json:
    """It requires nothing, since no finding asks for that."""
    names = case.scene.names
    found = all_optional(map_finder(names.may_be_data, may_write=names.may_write)(found))
    return reference_for(case, found) or SchemaWriter(case.version).schema(found)


def needs_to_write(case: Case, *words: str) -> list[str]:
    """What `--allow` must name for this text from the traffic to go into the contract."""
    return [] if all(map(case.scene.names.is_name, words)) else ["names"]


def bodies_of(answer: SeenMessages) -> SeenMessages:
    """Without its headers, of which no finding spoke, and with no property required."""
    bodies = ((name, each._replace(profile=all_optional(each.profile))) for name, each in answer.bodies)
    return SeenMessages(bodies=tuple(bodies), garbled=answer.garbled, empty=answer.empty)


def response_for(case: Case, status: int, answer: SeenMessages) -> Json:
    """The Response Object, which refers to a schema of the contract's where one is plainly meant."""
    refuse_secrets(case, (name for _, each in answer.bodies for name in names_in(each.profile)))
    written = writer_of(case).response(status, bodies_of(answer))
    for name, samples in answer.bodies:
        holder = written["content"].get(name, {}) if "content" in written else written
        is_alone = "content" in written or len(answer.bodies) == 1
        if "schema" in holder and is_json_type(name) and is_alone and not answer.garbled:
            holder["schema"] = reference_for(case, samples.profile) or holder["schema"]
    return written


def reference_for(case: Case, found: Profile) -> Json | None:
    """To the named schema that lists just these properties, with these types."""
    if (
        len(found.properties) < _FEWEST_TO_TELL
        or found.types != {"object"}
        or case.node.file is not case.root.file
    ):
        return None
    home = case.root["definitions"] if case.version == "2.0" else case.root["components"]["schemas"]
    schemas, meant = case.scene.contract.version.schemas, []
    for node in home.members().values():
        outline = case.scene.outline(schemas.at(node))
        if outline.listed == found.properties.keys() and all(
            _types(each) <= outline.child(name).types for name, each in found.properties.items()
        ):
            meant.append(node)
    return {"$ref": f"#{quote(meant[0].pointer)}"} if len(meant) == 1 else None


def _types(found: Profile) -> frozenset[str]:
    return found.kinds | (found.types & {"null"})


def sent_media_type(case: Case) -> str:
    name = case.sample.media_type
    if not name or "*" in name:
        raise UnfixableError("the message names no media type, or one that holds an id or a token")
    return name


def put_after(owner: Node, earlier: str, key: str, value: Any) -> Put:
    keys = list(owner.value)
    following = keys[keys.index(earlier) + 1 :] if earlier in keys else []
    return Put(owner[key], value, before=next(iter(following), None))


def ref_wrapped(schema: Node) -> Iterator[Change]:
    """Before 3.1, whatever stands beside a `$ref` is ignored."""
    yield Put(schema["allOf"], [{"$ref": schema.get("$ref")}], before="$ref")
    yield Drop(schema["$ref"])


def extended(case: Case, operation: Node, key: str, items: Iterable[Any]) -> Iterator[Change]:
    """Adds to a list such as `produces`. An operation's own replaces the root's, so it starts from that."""
    inherited = case.root.get(key) if operation.get(key) is None else ()
    known = [*(operation.get(key) or ()), *(inherited or ())]
    if new := [each for each in items if each not in known]:
        yield from (Append(operation[key], each) for each in (*(inherited or ()), *new))


def relocated(value: Any, origin: Node, destination: Node) -> Any:
    """A value that is copied to another file cannot keep its `$ref`s."""
    if origin.file is not destination.file and "'$ref'" in repr(value):
        raise UnfixableError("it needs a copy of a part of another file that has references of its own")
    return value
