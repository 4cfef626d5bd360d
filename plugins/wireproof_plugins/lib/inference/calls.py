"""What the calls to one operation have shown. It holds no traffic value, and joins in any order."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import Exchange, Message, may_have_body
from wireproof_plugins.lib.inference.contents import content_of, profile_of_pairs
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join
from wireproof_plugins.lib.inference.security import (
    RequestCredentials,
    basic_words,
    is_credential,
    lost_its_headers,
    own_headers,
    presented,
)
from wireproof_plugins.lib.inference.values import FILE, Words, profile_of_fields, profile_of_text
from wireproof_plugins.lib.openapi.styles import query_pairs

K = TypeVar("K", str, int)
V = TypeVar("V")

SAMPLES_TO_REQUIRE = 5
"""The samples that it takes to call a parameter, a header or a request's property required."""


class SeenValues(NamedTuple):
    profile: Profile = NOTHING
    number: int = 0
    """It stops at `SAMPLES_TO_REQUIRE`."""

    @classmethod
    def one(cls, profile: Profile) -> Self:
        return cls(profile, int(profile is not NOTHING))

    def join(self, other: "SeenValues") -> "SeenValues":
        return SeenValues(
            join(self.profile, other.profile), min(self.number + other.number, SAMPLES_TO_REQUIRE)
        )


class SeenMessages(NamedTuple):
    """The requests of an operation, or its responses with one status."""

    headers: SeenValues = SeenValues()
    bodies: tuple[tuple[str, SeenValues], ...] = ()
    """By media type."""
    garbled: frozenset[str] = frozenset()
    """The JSON media types under which something else came."""
    empty: frozenset[str] = frozenset()
    """The media types of those that could have had a body, and had none."""

    def join(self, other: "SeenMessages") -> "SeenMessages":
        return SeenMessages(
            self.headers.join(other.headers),
            _join_pairs(self.bodies, other.bodies, SeenValues.join),
            self.garbled | other.garbled,
            self.empty | other.empty,
        )


class SeenCalls(NamedTuple):
    answers: tuple[tuple[int, SeenMessages], ...] = ()
    """By status."""
    request: SeenMessages | None = None
    """`None` if every call was refused."""
    query: SeenValues = SeenValues()
    valued: frozenset[str] = frozenset()
    """The keys of the query that ever came with `=`. Any other may itself be a value."""
    security: frozenset[RequestCredentials] = frozenset()

    def join(self, other: "SeenCalls") -> "SeenCalls":
        return _join_calls(self, other)


@lru_cache(1 << 14)  # so operations that have shown the same also share their memory
def _join_calls(one: SeenCalls, other: SeenCalls) -> SeenCalls:
    return SeenCalls(
        _join_pairs(one.answers, other.answers, SeenMessages.join),
        one.request.join(other.request) if one.request and other.request else one.request or other.request,
        one.query.join(other.query),
        one.valued | other.valued,
        one.security | other.security,
    )


def _join_pairs(
    one: Iterable[tuple[K, V]], other: Iterable[tuple[K, V]], join_values: Callable[[V, V], V]
) -> tuple[tuple[K, V], ...]:
    values = dict(one)
    for key, value in other:
        values[key] = join_values(values[key], value) if key in values else value
    return tuple(sorted(values.items()))


def is_refused(status: int | Unknown) -> bool:
    return isinstance(status, int) and 400 <= status < 500


def read_call(exchange: Exchange, words: Words) -> tuple[SeenCalls, Any]:
    """One exchange as `SeenCalls`, and the decoded JSON of its answer. Of a refused call, only the answer."""
    status, request, response = exchange.status, exchange.request, exchange.response
    answers: tuple[tuple[int, SeenMessages], ...] = ()
    value = None
    if isinstance(status, int) and 100 <= status < 600:
        headers = _headers(response, own_headers(tuple(response.headers)))
        if may_have_body(exchange.method, status):
            # An error may repeat what it was sent.
            answer, value = _messages(response, headers, words if status < 400 else Words())
        else:
            answer = SeenMessages(headers)
        answers = ((status, answer),)
    if is_refused(status):
        return SeenCalls(answers), None
    words.values |= basic_words(request)
    own, query = own_headers(tuple(request.headers)), query_pairs(exchange.query)
    headers = _headers(request, [name for name in own if not is_credential("header", name)])
    parameters = {
        name: values for name, values in query.items() if not is_credential("query", name) or not any(values)
    }
    fields = profile_of_pairs(parameters, words)
    assigned = query_pairs("&".join(pair for pair in exchange.query.split("&") if "=" in pair))
    return SeenCalls(
        answers,
        _messages(request, headers, words)[0],
        SeenValues(fields, 1) if query or exchange.why_unsure("query") is None else SeenValues(),
        frozenset(name for name in fields.properties if name in assigned),
        frozenset([presented(exchange, own, query)]),
    ), value


def _headers(message: Message, names: list[str]) -> SeenValues:
    if lost_its_headers(message) and not names:
        return SeenValues()
    return SeenValues(
        profile_of_fields({name: [profile_of_text(message.headers[name])] for name in names}), 1
    )


def _messages(message: Message, headers: SeenValues, words: Words) -> tuple[SeenMessages, Any]:
    media_type, profile, value = content_of(message, words)
    if message.has_body is False:
        return SeenMessages(headers, empty=frozenset([media_type])), None
    if message.has_body is not True and not isinstance(message.content_type, str):
        return SeenMessages(headers), None
    if profile is FILE:
        return SeenMessages(headers, ((media_type, SeenValues()),), frozenset([media_type])), None
    return SeenMessages(headers, ((media_type, SeenValues.one(profile)),)), value
