"""Defines what a fixer is given: one cause of findings, the traffic behind it, and the contract."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, TypeAlias, TypeVar
from urllib.parse import unquote

from wireproof import Mask, Outcome, Site, Unknown, in_full, parts_of
from wireproof_plugins.lib.base.json_values import json_type, steps_of
from wireproof_plugins.lib.base.secret_forms import secret_form_in
from wireproof_plugins.lib.base.vocabulary import looks_generated
from wireproof_plugins.lib.command.causes import Cause, grouped, item_of
from wireproof_plugins.lib.fixing.edits import Edit, UnfixableError
from wireproof_plugins.lib.http.syntax import from_form, query_pairs
from wireproof_plugins.lib.inference.calls import SeenCalls, read_answer, read_call
from wireproof_plugins.lib.inference.contents import content_of
from wireproof_plugins.lib.inference.learner import LearnedOperation
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.path_tree import with_stand_ins
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join, join_all
from wireproof_plugins.lib.inference.values import STRING, profile_of, profile_of_text
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import Body, Media
from wireproof_plugins.lib.openapi.styles import cookie_pairs
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.model import Schema, reachable_from
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.other_types import holders_of_own_type
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement

T = TypeVar("T")
MOST_MEMBERS = 20
_MEMBERS_KEPT = 1_000  # This counts the members that the enum already has.
_PATHS_KEPT = 1_000
_LARGEST_MEMBER = 9_999
_MESSAGE_OF_KIND = {"response_body": "response", "request_body": "request", "request_value": "request"}


@dataclass
class TrafficSample:
    """What the exchanges behind one cause have shown. It holds their text, which no report may print."""

    calls: dict[str, SeenCalls] = field(default_factory=dict)
    """The calls, by the name of their operation. Their `security` is empty."""
    was_served: bool = False
    """True if the server answered one of the calls with a status below 400."""
    of_own_type: set[str] = field(default_factory=set)
    """The operations that showed the cause in a body that is not plainly of another type than declared."""
    leaking: set[str] = field(default_factory=set)
    """The operations whose responses held a password hash or a private key where the finding points."""
    key: str = ""
    """The unmasked property or query key that the finding is about, or `*` if it is a value."""
    media_type: str = ""
    """The unmasked media type of the body."""
    profile: Profile = NOTHING
    """The profile of the values at the place of the breach or property."""
    holder: Profile = NOTHING
    """The profile of the objects in a body that contain that place."""
    members: set[str] = field(default_factory=set)
    """The values, as JSON, that were seen at a broken enum and could be members, up to a limit."""
    missed: set[tuple[str, tuple[str, ...]]] = field(default_factory=set)
    """The method and path segments, with stand-ins, of the unmatched calls, up to a limit."""

    def add_calls(self, name: str, calls: SeenCalls, *, was_served: bool) -> None:
        self.calls[name] = self.calls.get(name, SeenCalls()).join(calls)
        self.was_served |= was_served

    def merge(self, other: Self, /) -> None:
        for name, calls in other.calls.items():
            self.add_calls(name, calls, was_served=other.was_served)
        self.key, self.media_type = max(self.key, other.key), max(self.media_type, other.media_type)
        self.of_own_type |= other.of_own_type
        self.leaking |= other.leaking
        self.missed = set(sorted(self.missed | other.missed)[:_PATHS_KEPT])
        self.profile = join(self.profile, other.profile)
        self.holder = join(self.holder, other.holder)
        self.members = set(sorted(self.members | other.members)[:_MEMBERS_KEPT])


class ExchangeSampler:
    """Takes samples from one exchange. Its findings share the work of reading its bodies."""

    def __init__(self, placement: Placement, matcher: Matcher) -> None:
        self._placement, self._matcher, exchange = placement, matcher, placement.exchange
        self.was_served = isinstance(exchange.status, int) and exchange.status < 400
        # A request that was refused, or crashed the server, is no model for the contract.
        self.calls, answer = (
            read_call(exchange, with_security=False) if self.was_served else read_answer(exchange)
        )
        self._bodies = {} if answer is None else {"response": answer}
        self._profiles: dict[int, Profile] = {}
        """The profiles of the parts of `_bodies`, by the parts' identity."""

    def sample_of(self, finding: Outcome, kind: str) -> TrafficSample:
        """Return what the exchange shows at the place of a finding, which a subject of this `kind` gave."""
        placement, answer, item = self._placement, self._body("response"), item_of(finding)
        sample = TrafficSample()
        sample.key, sample.media_type = _unmasked_key(finding), _unmasked_media_type(finding)
        steps = steps_of(in_full(item["pointer"])) if item else []
        sample.leaking = {finding.operation} if secret_form_in(list(_values_at(answer, steps))) else set()
        is_in_answer = item and kind == "response_body" and answer is not None
        if not is_in_answer or _has_own_type(placement, answer, item, self._matcher):
            sample.of_own_type = {finding.operation}
        if miss := placement.miss:
            method = placement.exchange.method
            below_base = placement.exchange.path.split("/")[-len(miss.segments) :]
            sample.missed = {(method, tuple(with_stand_ins(list(map(unquote, below_base)), method)))}
        if item and (self.was_served or kind.startswith("response")):
            values = list(self._values(finding, kind, steps))
            sample.profile = join_all(profile for _, profile in values)
            if kind in _MESSAGE_OF_KIND and finding.facts.get("location", "body") == "body":
                sample.holder = join_all(profile for _, profile in self._values(finding, kind, steps[:-1]))
            if item.get("keyword") in ("enum", "const"):
                alike = (value for value, _ in values if json_type(value) == item["found"])
                sample.members = {json.dumps(value) for value in alike if _could_be_member(value)}
        return sample

    def _values(self, finding: Outcome, kind: str, steps: list[str]) -> Iterator[tuple[Any, Profile]]:
        """Yield the values that the exchange has at the finding's place, each with its profile."""
        facts = finding.facts
        if kind == "response_header" or facts.get("location", "body") != "body":
            for whole in _parameter_texts(self._placement, facts.get("location"), facts.get("name", "")):
                for text in whole.split(",") if steps else [whole]:
                    profile = profile_of_text(text)
                    is_text = "string" in profile.types or item_of(finding).get("found") == "string"
                    yield (text, STRING) if is_text else (json.loads(text), profile)
        elif (side := _MESSAGE_OF_KIND.get(kind)) and (body := self._body(side)) is not None:
            for value in _values_at(body, steps):
                if id(value) not in self._profiles:
                    self._profiles[id(value)] = profile_of(value)
                yield value, self._profiles[id(value)]

    def _body(self, side: str) -> Any:
        """Return the decoded JSON of the `request` or the `response`."""
        if side not in self._bodies:
            self._bodies[side] = content_of(getattr(self._placement.exchange, side)).value
        return self._bodies[side]


def _has_own_type(placement: Placement, body: Any, item: dict[str, Any], matcher: Matcher) -> bool:
    """True unless a finding about a part of a response's body shows only in values of another type."""
    if (schema := _declared_schema(placement)) is None:
        return True
    outline = matcher.outbound.outlines.of(schema)
    steps = steps_of(in_full(item["pointer"]))
    holders = holders_of_own_type(body, outline, steps[:-1])
    is_absent = item.get("found") == "absent"
    return any(
        not steps or steps[-1] == "*" or not isinstance(holder, dict) or (steps[-1] in holder) != is_absent
        for holder in holders
    )


def _declared_schema(placement: Placement) -> Schema | None:
    """Return the schema that the contract declares for the status and media type of a response."""
    operation, exchange = placement.operation, placement.exchange
    if (
        operation
        and isinstance(exchange.status, int)
        and (key := operation.promises.status_key(exchange.status))
    ):
        content, sent = operation.promises.responses[key].body.content, exchange.response.content_type
        if isinstance(content, tuple) and isinstance(sent, str):
            return media.schema if isinstance(media := select_media(content, sent), Media) else None
    return None


def _unmasked_key(finding: Outcome) -> str:
    query_key = finding.facts.get("key")
    named = (
        query_key["name"]
        if isinstance(query_key, dict) and "name" in query_key
        else item_of(finding).get("pointer", "")
    )
    if any(isinstance(part, Mask) and part.may_be_value for part in parts_of(named)[-1:]):
        return "*"
    return steps_of(f"/{in_full(named)}")[-1]


def _unmasked_media_type(finding: Outcome) -> str:
    name = finding.facts.get("media_type")
    return in_full(name) if isinstance(name, str) else ""


def _could_be_member(value: Any) -> bool:
    """False for an id or a token, which in an enum's place is an error to look into."""
    if isinstance(value, str):
        return not value or not looks_generated(value)
    return isinstance(value, int) and abs(value) <= _LARGEST_MEMBER


def _parameter_texts(placement: Placement, location: str | None, name: str) -> list[str]:
    """Return the values of a parameter or, with no `location`, of a response header."""
    exchange = placement.exchange
    if location == "query":
        return list(map(from_form, query_pairs(exchange.query).get(name, [])))
    if location == "path" and placement.match:
        route, values = placement.match
        return [
            unquote(value)
            for variable, value in zip(route.variables, values, strict=True)
            if variable == name
        ]
    message = exchange.request if location else exchange.response
    if not isinstance(header := message.header("cookie" if location == "cookie" else name.lower()), str):
        return []
    return cookie_pairs(header).get(name, []) if location == "cookie" else [header.strip()]


def _values_at(value: Any, steps: list[str]) -> Iterator[Any]:
    """Yield the values at a path of keys, in which `*` stands for every member or item."""
    if not steps:
        yield value
    elif isinstance(value, dict) and steps[0] in value:
        yield from _values_at(value[steps[0]], steps[1:])
    elif steps[0] == "*" and isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _values_at(child, steps[1:])


@dataclass
class Scene:
    """The contract and the knowledge of the traffic that all the causes of one run share."""

    contract: Contract
    names: NameEvidence
    answers: Mapping[str, SeenCalls]
    """Each operation's responses that had a finding, were no success or had no body."""
    undeclared: Sequence[LearnedOperation]
    """The operations that the traffic shows and the contract lacks."""
    has_learned: bool
    """True if `undeclared` was looked for."""
    _inspectors: Inspectors = field(default_factory=partial(Inspectors, "writeOnly"), init=False, repr=False)
    """They are not the run's own, which would keep a compiled validator for every operation in memory."""
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def shared(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """Return `make(self, *arguments)`, called once for all causes. It is for a search of the contract."""
        if (key := (make, arguments)) not in self._shared:
            self._shared[key] = make(self, *arguments)
        made: T = self._shared[key]
        return made

    def outline(self, *schemas: Schema | None) -> Outline:
        return self._inspectors.outlines.of(*schemas)

    @cached_property
    def sent(self) -> set[Schema]:
        """The schemas that the body of some request can reach."""
        return _reachable_schemas(
            operation.promises.body for operation in self.contract.operations if operation.unread is None
        )

    @cached_property
    def returned(self) -> set[Schema]:
        """The schemas that the body of some response can reach."""
        readable = (operation.promises for operation in self.contract.operations if operation.unread is None)
        return _reachable_schemas(
            response.body for promises in readable for response in promises.responses.values()
        )

    @cached_property
    def operations(self) -> dict[str, Operation]:
        """All operations by name, including callbacks and webhooks."""
        declared = self.contract.operations
        called_back = (callback for owner in declared for callback in self.contract.callbacks(owner))
        hooks = (webhook for group in self.contract.webhooks.values() for webhook in group)
        return {operation.name: operation for operation in (*declared, *called_back, *hooks)}

    @cached_property
    def references(self) -> Counter[Site]:
        """The number of `$ref`s that lead to each place."""
        counts, pending = Counter[Site](), [self.contract.version.root]
        read = {pending[0].file}
        while pending:
            for reference in _all_references((file := pending.pop().file).root.value):
                if isinstance(target := file.follow(reference), Node):
                    counts[target.site] += 1
                    pending += [] if target.file in read else [target]
                    read.add(target.file)
        return counts


def schemas_of(body: Body) -> list[Schema]:
    return (
        [] if isinstance(body.content, Unknown) else [media.schema for media in body.content if media.schema]
    )


def _reachable_schemas(bodies: Iterable[Body]) -> set[Schema]:
    return set(reachable_from(schema for body in bodies for schema in schemas_of(body)))


def _all_references(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            yield from _all_references(child)


@dataclass(frozen=True)
class Case:
    """One cause of findings, with all that a fixer may know about it."""

    cause: Cause
    sample: TrafficSample
    scene: Scene

    @property
    def finding(self) -> Outcome:
        """One of the cause's findings."""
        return self.cause.example

    @property
    def item(self) -> dict[str, Any]:
        """The facts of the breach or property that the finding is about, if any."""
        return item_of(self.finding)

    @property
    def root(self) -> Node:
        """The top of the contract."""
        return self.scene.contract.version.root

    @property
    def version(self) -> str:
        """The contract's version: `2.0`, `3.0`, or `3.1` for that and later ones."""
        return self.scene.contract.version.schemas.dialect

    @property
    def node(self) -> Node:
        """The place in the contract that the finding points at."""
        return self.at(self.cause.site)

    @property
    def operations(self) -> list[Operation]:
        """The contract's operations that show the cause."""
        known = self.scene.operations
        return [known[name] for name in self.cause.operations if name in known]

    def by_place(self) -> list["Case"]:
        """Split a cause that spans several places in the contract into a case for each place."""
        causes = list(
            map(
                Cause,
                grouped(self.cause.outcomes, lambda found: (found.contract, item_of(found).get("name"))),
            )
        )
        if len(causes) == 1:
            return [self]
        cases, known = [], self.sample.calls
        for cause in sorted(causes, key=lambda cause: cause.operations):
            calls = {name: known[name] for name in cause.operations if name in known}
            was_served = any(seen.request for seen in calls.values())
            cases.append(Case(cause, replace(self.sample, calls=calls, was_served=was_served), self.scene))
        return cases

    def at(self, site: Site | None) -> Node:
        """Return the node at a site, or raise `UnfixableError` if the contract has none there."""
        if site is None or (node := self.scene.contract.node_at(site)) is None:
            raise UnfixableError("it points at no place in the contract")
        return node


Fixer: TypeAlias = Callable[[Case], Edit]
