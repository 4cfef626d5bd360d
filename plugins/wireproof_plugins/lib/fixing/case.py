"""What a fixer is given: one cause of findings, the traffic behind it, and the contract."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeAlias
from urllib.parse import unquote

from wireproof import Mask, Outcome, Site, Unknown, in_full, parts_of
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.vocabulary import looks_generated
from wireproof_plugins.lib.command.causes import Cause, item_of
from wireproof_plugins.lib.fixing.edits import Edit, UnfixableError
from wireproof_plugins.lib.inference.calls import SeenCalls
from wireproof_plugins.lib.inference.contents import content_of
from wireproof_plugins.lib.inference.learner import LearnedOperation
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.path_tree import spell
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join, joined
from wireproof_plugins.lib.inference.values import STRING, Words, profile_of, profile_of_text
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.model import Body
from wireproof_plugins.lib.openapi.styles import cookie_pairs, from_form, query_pairs
from wireproof_plugins.lib.schema.breaches import json_type
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema, reachable_from
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.subjects.placement import Placement

MOST_MEMBERS = 20
_MEMBERS_KEPT = 1_000  # those that the enum has already are among them
_PATHS_KEPT = 1_000
_LARGEST_MEMBER = 9_999
_ON_BODIES = {"response_body": "response", "request_body": "request", "request_value": "request"}


@dataclass
class TrafficSample:
    calls: dict[str, SeenCalls] = field(default_factory=dict)
    """By the operation's name."""
    was_served: bool = False
    """The server answered one of the calls with a status below 400."""
    key: str = ""
    """The property or query key that the finding is about, with no mask. `*` if it is a value."""
    media_type: str = ""
    """That of the body, with no mask."""
    profile: Profile = NOTHING
    """Of the values at the place of the breach or property."""
    holder: Profile = NOTHING
    """Of the objects in a body that have that place."""
    members: set[str] = field(default_factory=set)
    """As JSON, the values where an enum is broken that could be members of one. It stops past the limit."""
    missed: set[tuple[str, tuple[str, ...]]] = field(default_factory=set)
    """The method and spelled segments of the calls that match no operation. It stops past the limit."""

    def merge(self, other: Self, /) -> None:
        for name, calls in other.calls.items():
            self.calls[name] = self.calls.get(name, SeenCalls()).join(calls)
        self.key, self.media_type = max(self.key, other.key), max(self.media_type, other.media_type)
        self.was_served |= other.was_served
        self.missed = set(sorted(self.missed | other.missed)[:_PATHS_KEPT])
        self.profile = join(self.profile, other.profile)
        self.holder = join(self.holder, other.holder)
        self.members = set(sorted(self.members | other.members)[:_MEMBERS_KEPT])


def sample_of(placement: Placement, calls: SeenCalls, found: Outcome, kind: str) -> TrafficSample:
    """`kind` is that of the subject which gave the finding."""
    status = placement.exchange.status
    was_served = isinstance(status, int) and status < 400
    if not was_served:  # a request that crashed the server is no more a model than one that was refused
        calls = SeenCalls(calls.answers)
    sample, item = TrafficSample({found.operation: calls}, was_served), item_of(found)
    sample.key, sample.media_type = _key(found), _media_type(found)
    if miss := placement.miss:
        method = placement.exchange.method
        below_base = placement.exchange.path.split("/")[-len(miss.segments) :]
        sample.missed = {(method, tuple(spell(list(map(unquote, below_base)), method)))}
    if item and (was_served or kind.startswith("response")):
        values = list(_values(placement, found, kind, steps_of(in_full(item["pointer"]))))
        sample.profile = joined(profile for _, profile in values)
        if kind in _ON_BODIES and found.facts.get("location", "body") == "body":
            holders = _values(placement, found, kind, steps_of(in_full(item["pointer"]))[:-1])
            sample.holder = joined(profile for _, profile in holders)
        if item.get("keyword") in ("enum", "const"):
            alike = (value for value, _ in values if json_type(value) == item["found"])
            sample.members = {json.dumps(value) for value in alike if _could_be_member(value)}
    return sample


def _key(found: Outcome) -> str:
    query_key = found.facts.get("key")
    named = (
        query_key["name"]
        if isinstance(query_key, dict) and "name" in query_key
        else item_of(found).get("pointer", "")
    )
    if any(isinstance(part, Mask) and part.may_be_value for part in parts_of(named)[-1:]):
        return "*"
    return steps_of(f"/{in_full(named)}")[-1]


def _media_type(found: Outcome) -> str:
    name = found.facts.get("media_type")
    return in_full(name) if isinstance(name, str) else ""


def _could_be_member(value: Any) -> bool:
    """An id or a token in an enum's place is a fault to look into."""
    if isinstance(value, str):
        return not value or not looks_generated(value)
    return isinstance(value, int) and abs(value) <= _LARGEST_MEMBER


def _values(
    placement: Placement, found: Outcome, kind: str, steps: list[str]
) -> Iterator[tuple[Any, Profile]]:
    if kind == "response_header" or found.facts.get("location", "body") != "body":
        for whole in _texts(placement, found.facts.get("location"), found.facts.get("name", "")):
            for text in whole.split(",") if steps else [whole]:
                profile = profile_of_text(text)
                is_text = "string" in profile.types or item_of(found).get("found") == "string"
                yield (text, STRING) if is_text else (json.loads(text), profile)
    elif side := _ON_BODIES.get(kind):
        body = content_of(getattr(placement.exchange, side), Words()).value
        for value in _at(body, steps) if body is not None else ():
            yield value, profile_of(value, Words())


def _texts(placement: Placement, location: str | None, name: str) -> list[str]:
    """The values of a parameter or, with no `location`, of a response header."""
    exchange = placement.exchange
    if location == "query":
        return list(map(from_form, query_pairs(exchange.query).get(name, [])))
    if location == "path" and placement.match:
        route, values = placement.match
        return [unquote(value) for each, value in zip(route.variables, values, strict=True) if each == name]
    message = exchange.request if location else exchange.response
    if not isinstance(header := message.header("cookie" if location == "cookie" else name.lower()), str):
        return []
    return cookie_pairs(header).get(name, []) if location == "cookie" else [header.strip()]


def _at(value: Any, steps: list[str]) -> Iterator[Any]:
    if not steps:
        yield value
    elif isinstance(value, dict) and steps[0] in value:
        yield from _at(value[steps[0]], steps[1:])
    elif steps[0] == "*" and isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _at(child, steps[1:])


@dataclass
class Scene:
    """What the causes of one run share."""

    contract: Contract
    names: NameEvidence
    answers: Mapping[str, SeenCalls]
    """By operation, its answers that were no success or had no body."""
    undeclared: Sequence[LearnedOperation]
    has_learned: bool
    """Whether `undeclared` was looked for."""
    _inspectors: Inspectors

    def outline(self, *schemas: Schema | None) -> Outline:
        return self._inspectors.outlines.of(*schemas)

    @cached_property
    def sent(self) -> set[Schema]:
        """The schemas that the body of some request can reach."""
        return _reached(each.promises.body for each in self.contract.operations if each.unread is None)

    @cached_property
    def returned(self) -> set[Schema]:
        readable = (each.promises for each in self.contract.operations if each.unread is None)
        return _reached(response.body for each in readable for response in each.responses.values())

    @cached_property
    def operations(self) -> dict[str, Operation]:
        declared = self.contract.operations
        called_back = (each for owner in declared for each in self.contract.callbacks(owner))
        hooks = (each for some in self.contract.webhooks.values() for each in some)
        return {each.name: each for each in (*declared, *called_back, *hooks)}

    @cached_property
    def references(self) -> Counter[Site]:
        """How many `$ref`s lead to each place."""
        counts, pending = Counter[Site](), [self.contract.version.root]
        read = {pending[0].file}
        while pending:
            for reference in _references((file := pending.pop().file).root.value):
                if isinstance(target := file.follow(reference), Node):
                    counts[target.site] += 1
                    pending += [] if target.file in read else [target]
                    read.add(target.file)
        return counts


def schemas_of(body: Body) -> list[Schema]:
    return [] if isinstance(body.content, Unknown) else [each.schema for each in body.content if each.schema]


def _reached(bodies: Iterable[Body]) -> set[Schema]:
    return set(reachable_from(schema for body in bodies for schema in schemas_of(body)))


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            yield from _references(child)


@dataclass(frozen=True)
class Case:
    cause: Cause
    sample: TrafficSample
    scene: Scene

    @property
    def finding(self) -> Outcome:
        return self.cause.example

    @property
    def item(self) -> dict[str, Any]:
        """The facts of the breach or property that the finding is about, if any."""
        return item_of(self.finding)

    @property
    def root(self) -> Node:
        return self.scene.contract.version.root

    @property
    def version(self) -> str:
        """`2.0`, `3.0` or `3.1`, which stands for 3.2 too."""
        return self.scene.contract.version.schemas.dialect

    @property
    def node(self) -> Node:
        """The place in the contract that the finding points at."""
        return self.at(self.cause.site)

    @property
    def operations(self) -> list[Operation]:
        """Those that show the cause, if the contract has them."""
        known = self.scene.operations
        return [known[name] for name in self.cause.operations if name in known]

    def at(self, site: Site | None) -> Node:
        if site is None or (node := self.scene.contract.node_at(site)) is None:
            raise UnfixableError("it points at no place in the contract")
        return node


Fixer: TypeAlias = Callable[[Case], Edit]
