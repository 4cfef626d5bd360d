"""What the exchanges behind a cause have shown. It holds text from them, which no report may print."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote

from wireproof import Mask, Outcome, in_full, parts_of
from wireproof_plugins.lib.base.pointers import steps_of
from wireproof_plugins.lib.base.vocabulary import looks_generated
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.learning.calls import Calls
from wireproof_plugins.lib.learning.contents import content_of
from wireproof_plugins.lib.learning.segments import spell
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.openapi.styles import cookie_pairs, from_form, query_pairs
from wireproof_plugins.lib.schema.breaches import json_type
from wireproof_plugins.lib.schema.inference.profiles import NOTHING, Profile, join, joined
from wireproof_plugins.lib.schema.inference.samples import STRING, profile_of, profile_of_text
from wireproof_plugins.lib.schema.inference.words import Words

MOST_MEMBERS = 20
_MEMBERS_KEPT = 1_000  # those that the enum has already are among them
_PATHS_KEPT = 1_000
_LARGEST_MEMBER = 9_999
_ON_BODIES = {"response_body": "response", "request_body": "request", "request_value": "request"}


@dataclass
class Sample:
    calls: dict[str, Calls] = field(default_factory=dict)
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
            self.calls[name] = self.calls.get(name, Calls()).join(calls)
        self.key, self.media_type = max(self.key, other.key), max(self.media_type, other.media_type)
        self.was_served |= other.was_served
        self.missed = set(sorted(self.missed | other.missed)[:_PATHS_KEPT])
        self.profile = join(self.profile, other.profile)
        self.holder = join(self.holder, other.holder)
        self.members = set(sorted(self.members | other.members)[:_MEMBERS_KEPT])


def sample_of(placement: Placement, calls: Calls, found: Outcome, kind: str) -> Sample:
    """`kind` is that of the subject which gave the finding."""
    status = placement.exchange.status
    was_served = isinstance(status, int) and status < 400
    if not was_served:  # a request that crashed the server is no more a model than one that was refused
        calls = Calls(calls.answers)
    sample, item = Sample({found.operation: calls}, was_served), item_of(found)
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
