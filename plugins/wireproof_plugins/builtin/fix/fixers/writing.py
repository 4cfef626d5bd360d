"""Builds the schemas, responses and list items that fixers add to a contract.

Nothing that it builds may excuse a secret that came back in a response.
"""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from wireproof_plugins.lib.fixing.case import Case, Scene, schemas_of
from wireproof_plugins.lib.fixing.edits import Append, Change, Drop, Put, UnfixableError
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.inference.calls import SeenMessages
from wireproof_plugins.lib.inference.profiles import Profile
from wireproof_plugins.lib.inference.schemas import Json, SchemaWriter, map_finder
from wireproof_plugins.lib.inference.writing import OperationWriter
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.schema.model import reachable_from
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline

SECRET_CAME_BACK = "a secret or a writeOnly property came back, which must be fixed in the server"


def refuse_secrets(case: Case, names: Iterable[str]) -> None:
    """Raise `UnfixableError` if a secret came back, or the operation marks one of `names` `writeOnly`."""
    if not case.sample.leaking.isdisjoint(case.cause.operations):
        raise UnfixableError(SECRET_CAME_BACK)
    promises = [operation.promises for operation in case.operations if operation.unread is None]
    bodies = [promised.body for promised in promises]
    bodies += (response.body for promised in promises for response in promised.responses.values())
    wanted = set(names)
    for schema in reachable_from(schema for body in bodies for schema in schemas_of(body)):
        for name, child in schema.parts.get("properties", {}).items():
            if name in wanted and case.scene.outline(child).marks("writeOnly"):
                raise UnfixableError(SECRET_CAME_BACK)


def property_names(profile: Profile) -> Iterator[str]:
    """Yield the names of the properties, at any depth."""
    yield from profile.properties
    for child in filter(None, (*profile.properties.values(), profile.items, profile.others)):
        yield from property_names(child)


_FEWEST_PROPERTIES_TO_MATCH = 2


def writer_of(case: Case) -> OperationWriter:
    return OperationWriter(case.version, case.scene.names)


def schema_of(case: Case, profile: Profile) -> Json:
    """Return a schema for the values. It requires no property, since no finding asks for that."""
    names = case.scene.names
    profile = _lenient(map_finder(names.may_be_data, may_write=names.may_write)(profile))
    return reference_for(case, profile) or SchemaWriter(case.version).schema(profile)


def _lenient(profile: Profile) -> Profile:
    """Return the profile with nothing required, and no address held to one version of IP."""
    return profile.but(
        required=(),
        format=None if profile.format in ("ipv4", "ipv6") else profile.format,
        items=profile.items and _lenient(profile.items),
        properties={name: _lenient(member) for name, member in profile.properties.items()},
        others=profile.others and _lenient(profile.others),
    )


def needs_to_write(case: Case, *words: str) -> list[str]:
    """Return what `--allow` must name for this text from the traffic to go into the contract."""
    return [] if all(map(case.scene.names.is_name, words)) else ["names"]


def bodies_of(answer: SeenMessages) -> SeenMessages:
    """Return the responses without their headers, which no finding is about, and with nothing required."""
    bodies = ((name, body._replace(profile=_lenient(body.profile))) for name, body in answer.bodies)
    return SeenMessages(bodies=tuple(bodies), not_json=answer.not_json, empty=answer.empty)


def response_for(case: Case, status: int, answer: SeenMessages) -> Json:
    """Return a Response Object, which refers to one of the contract's schemas if one plainly fits."""
    refuse_secrets(case, (name for _, body in answer.bodies for name in property_names(body.profile)))
    written = writer_of(case).response(status, bodies_of(answer))
    for name, samples in answer.bodies:
        holder = written["content"].get(name, {}) if "content" in written else written
        is_alone = "content" in written or len(answer.bodies) == 1
        if "schema" in holder and is_json_type(name) and is_alone and not answer.not_json:
            holder["schema"] = reference_for(case, samples.profile) or holder["schema"]
    return written


def reference_for(case: Case, profile: Profile) -> Json | None:
    """Return a `$ref` to the one named schema that lists just these properties, with these types."""
    if (
        len(profile.properties) < _FEWEST_PROPERTIES_TO_MATCH
        or profile.types != {"object"}
        or case.node.file is not case.root.file
    ):
        return None
    matches = [
        node
        for node, outline in case.scene.shared(_schemas_by_properties).get(frozenset(profile.properties), ())
        if all(_types(member) <= outline.child(name).types for name, member in profile.properties.items())
    ]
    return {"$ref": f"#{quote(matches[0].pointer)}"} if len(matches) == 1 else None


def _schemas_by_properties(scene: Scene) -> dict[frozenset[str], list[tuple[Node, Outline]]]:
    listing: dict[frozenset[str], list[tuple[Node, Outline]]] = {}
    for node in components_of(scene.contract, "schemas").members().values():
        outline = scene.outline(scene.contract.version.schemas.at(node))
        listing.setdefault(outline.listed, []).append((node, outline))
    return listing


def _types(profile: Profile) -> frozenset[str]:
    return profile.kinds | (profile.types & {"null"})


def sent_media_type(case: Case) -> str:
    """Return the media type of the finding's message, if it is safe to write."""
    name = case.sample.media_type
    if not name or "*" in name:
        raise UnfixableError("the message's media type is absent, a wildcard, or holds an id or a token")
    return name


def put_after(owner: Node, earlier: str, key: str, value: Any) -> Put:
    """Return a change that sets `key` right after the key `earlier`."""
    keys = list(owner.value)
    following = keys[keys.index(earlier) + 1 :] if earlier in keys else []
    return Put(owner[key], value, before=next(iter(following), None))


def wrap_ref(schema: Node) -> Iterator[Change]:
    """Move a `$ref` into an `allOf`, because keywords beside a `$ref` are ignored before 3.1."""
    yield Put(schema["allOf"], [{"$ref": schema.get("$ref")}], before="$ref")
    yield Drop(schema["$ref"])


def extend_list(case: Case, operation: Node, key: str, items: Iterable[Any]) -> Iterator[Change]:
    """Add items to an operation's list, such as `produces`.

    An operation's own list replaces the root's, so a new one starts with the root's items.
    """
    inherited = case.root.get(key) if operation.get(key) is None else ()
    known = [*(operation.get(key) or ()), *(inherited or ())]
    if new := [item for item in items if item not in known]:
        yield from (Append(operation[key], item) for item in (*(inherited or ()), *new))


def copy_for(value: Any, origin: Node, destination: Node) -> Any:
    """Return a value to copy. Raise `UnfixableError` if it has `$ref`s and goes to another file."""
    if origin.file is not destination.file and "'$ref'" in repr(value):
        raise UnfixableError("it needs a copy of a part of another file that has references of its own")
    return value


def components_of(contract: Contract, kind: str) -> Node:
    """Return the place of the contract's named `schemas` or `responses`, whether or not it has any."""
    root = contract.version.root
    if contract.version.schemas.dialect == "2.0":
        return root["definitions" if kind == "schemas" else kind]
    return root["components"][kind]
