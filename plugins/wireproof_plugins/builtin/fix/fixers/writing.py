"""What fixers add to a contract, spelled from what the traffic showed."""

from collections.abc import Iterable, Iterator
from typing import Any

from wireproof_plugins.lib.fixing.case import Case
from wireproof_plugins.lib.fixing.edits import Append, Change, Put, UnfixableError
from wireproof_plugins.lib.learning.bodies import all_optional
from wireproof_plugins.lib.learning.calls import ENOUGH, Messages
from wireproof_plugins.lib.learning.writing import OperationWriter
from wireproof_plugins.lib.schema.inference.maps import map_finder
from wireproof_plugins.lib.schema.inference.profiles import Profile
from wireproof_plugins.lib.schema.inference.writer import Json, SchemaWriter
from wireproof_plugins.lib.schema.nodes import Node


def writer_of(case: Case) -> OperationWriter:
    return OperationWriter(case.version, case.scene.names)


def schema_of(case: Case, found: Profile) -> Json:
    """It requires nothing, since no finding asks for that."""
    return SchemaWriter(case.version).schema(all_optional(map_finder(case.scene.names.is_data_key)(found)))


def bodies_of(answer: Messages) -> Messages:
    """Without its headers, of which no finding spoke. A property is required only if many bodies had it."""
    bodies = (
        (name, each if each.number >= ENOUGH else each._replace(profile=all_optional(each.profile)))
        for name, each in answer.bodies
    )
    return Messages(bodies=tuple(bodies), garbled=answer.garbled, empty=answer.empty)


def media_type_of(case: Case) -> str:
    name: str | None = case.finding.facts["media_type"]
    if name is None or "*" in name:
        raise UnfixableError("the message names no media type, or one that does not read as words")
    return name


def put_after(owner: Node, earlier: str, key: str, value: Any) -> Put:
    keys = list(owner.value)
    following = keys[keys.index(earlier) + 1 :] if earlier in keys else []
    return Put(owner[key], value, before=next(iter(following), None))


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
