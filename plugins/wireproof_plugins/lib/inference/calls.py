"""Sums up what the calls to one operation have shown.

The summaries hold no traffic value, and joining them in any order gives the same result.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar

from wireproof import Unknown
from wireproof_plugins.lib.base.vocabulary import looks_generated
from wireproof_plugins.lib.http.exchange import Exchange, Message, may_have_body
from wireproof_plugins.lib.http.fields import is_token
from wireproof_plugins.lib.http.syntax import query_pairs
from wireproof_plugins.lib.inference.contents import ContentProfile, content_of, note_pairs, profile_of_pairs
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join
from wireproof_plugins.lib.inference.security import (
    RequestCredentials,
    basic_auth_words,
    credentials_of,
    has_no_recorded_headers,
    is_credential,
)
from wireproof_plugins.lib.inference.values import FILE, Words, profile_of_fields, profile_of_text
from wireproof_plugins.lib.openapi.styles import Pairs

K = TypeVar("K", str, int)
V = TypeVar("V")

SAMPLES_TO_REQUIRE = 5
"""The number of samples that it takes to call a parameter, a header or a request's property required."""
# These headers belong to HTTP and browsers, or are added to any API by proxies, CDNs, tracers and frameworks.
_STANDARD_HEADER = re.compile(
    r"""(?:accept|access-control|content|cross-origin|if|proxy|sec|cf|cdn|cloudfront|fastly|akamai|surrogate
        |signature|want|x-forwarded|x-original|x-amz-cf|x-amzn|x-b3|x-datadog|x-envoy|x-kong|x-vercel|x-cache
        |x-azure|x-aspnet|x-aspnetmvc|x-varnish|x-consumer|x-webkit|x-content)(?:-.*)?
    |age|allow|alt-svc|alt-used|authentication-info|authorization|b3|baggage|cache-control|cache-status
    |clear-site-data|connection|cookie|critical-ch|date|deprecation|device-memory|digest|dnt|downlink|dpr
    |early-data|ect|etag|expect|expect-ct|expires|feature-policy|forwarded|from|host|http2-settings|keep-alive
    |last-event-id|last-modified|link|location|max-forwards|mime-version|nel|newrelic|origin|p3p|postman-token
    |origin-agent-cluster|permissions-policy|pragma|prefer|preference-applied|priority|purpose|range|referer
    |referrer-policy|refresh|report-to|reporting-endpoints|repr-digest|retry-after|rtt|save-data|sentry-trace
    |server|server-timing|set-cookie|status|strict-transport-security|sunset|te|timing-allow-origin
    |traceparent|tracestate|trailer|transfer-encoding|true-client-ip|upgrade|upgrade-insecure-requests
    |user-agent|vary|via|viewport-width|warning|www-authenticate
    |x-(?:cloud-trace-context|correlation-id|dns-prefetch-control|download-options|frame-options|powered-by
        |permitted-cross-domain-policies|real-ip|request-id|request-start|requested-with|response-time
        |robots-tag|runtime|served-by|timer|ua-compatible|xss-protection)""",
    re.VERBOSE,
)


class SeenValues(NamedTuple):
    """The profile of the values at one place, and how many were seen."""

    profile: Profile = NOTHING
    number: int = 0
    """The count, which stops at `SAMPLES_TO_REQUIRE`."""

    @classmethod
    def one(cls, profile: Profile) -> Self:
        return cls(profile, int(profile is not NOTHING))

    def join(self, other: "SeenValues") -> "SeenValues":
        return SeenValues(
            join(self.profile, other.profile), min(self.number + other.number, SAMPLES_TO_REQUIRE)
        )


class SeenMessages(NamedTuple):
    """A summary of an operation's requests, or of its responses with one status."""

    headers: SeenValues = SeenValues()
    bodies: tuple[tuple[str, SeenValues], ...] = ()
    """The bodies, by media type."""
    not_json: frozenset[str] = frozenset()
    """The JSON media types under which a body came that was not JSON."""
    empty: frozenset[str] = frozenset()
    """The media types of the messages that could have had a body, and had none."""

    def join(self, other: "SeenMessages") -> "SeenMessages":
        return SeenMessages(
            self.headers.join(other.headers),
            _join_pairs(self.bodies, other.bodies, SeenValues.join),
            self.not_json | other.not_json,
            self.empty | other.empty,
        )


class SeenCalls(NamedTuple):
    """A summary of the calls to one operation."""

    answers: tuple[tuple[int, SeenMessages], ...] = ()
    """The responses, by status."""
    request: SeenMessages | None = None
    """The requests, or `None` if every call was refused."""
    query: SeenValues = SeenValues()
    keys_with_values: frozenset[str] = frozenset()
    """The query keys that ever came with `=`. Any other key may itself be a value."""
    security: frozenset[RequestCredentials] = frozenset()

    def join(self, other: "SeenCalls") -> "SeenCalls":
        return _join_calls(self, other)


@lru_cache(1 << 14)  # The cache also lets equal summaries share their memory.
def _join_calls(one: SeenCalls, other: SeenCalls) -> SeenCalls:
    return SeenCalls(
        _join_pairs(one.answers, other.answers, SeenMessages.join),
        one.request.join(other.request) if one.request and other.request else one.request or other.request,
        one.query.join(other.query),
        one.keys_with_values | other.keys_with_values,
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


def read_call(
    exchange: Exchange, words: Words | None = None, *, with_security: bool = True
) -> tuple[SeenCalls, Any]:
    """Return the summary of one exchange, and its response's decoded JSON. Add to `words`.

    The request of a refused call is left out, since it shows nothing that the API accepts. To learn its
    security may take a search of the whole capture, for a sign that the recorder keeps credentials.
    """
    answered, value = read_answer(exchange, words)
    if is_refused(exchange.status):
        return answered, None
    own, query = _own_headers(tuple(exchange.request.headers)), query_pairs(exchange.query)
    headers = _read_headers(exchange.request, [name for name in own if not is_credential("header", name)])
    parameters = _without_credentials(query)
    if words:
        _note_request_words(exchange.request, parameters, words)
    fields, content = profile_of_pairs(parameters), content_of(exchange.request, words)
    assigned = query_pairs("&".join(pair for pair in exchange.query.split("&") if "=" in pair))
    return SeenCalls(
        answered.answers,
        _seen_message(exchange.request, headers, content),
        SeenValues(fields, 1) if query or exchange.why_unsure("query") is None else SeenValues(),
        frozenset(name for name in fields.properties if name in assigned),
        frozenset([credentials_of(exchange, own, query)] if with_security else []),
    ), value


def read_answer(exchange: Exchange, words: Words | None = None) -> tuple[SeenCalls, Any]:
    """Do what `read_call` does, for the response alone."""
    status, response = exchange.status, exchange.response
    if not (isinstance(status, int) and 100 <= status < 600):
        return SeenCalls(), None
    headers = _read_headers(response, _own_headers(tuple(response.headers)))
    if not may_have_body(exchange.method, status):
        return SeenCalls(((status, SeenMessages(headers)),)), None
    content = content_of(response, words if _is_evidence(status) else None)
    return SeenCalls(((status, _seen_message(response, headers, content)),)), content.value


def note_words(exchange: Exchange, words: Words) -> None:
    """Add to `words` what `read_call` would, without making a summary."""
    status = exchange.status
    if isinstance(status, int) and _is_evidence(status) and may_have_body(exchange.method, status):
        content_of(exchange.response, words, with_formats=False)
    if not is_refused(status):
        _note_request_words(exchange.request, _without_credentials(query_pairs(exchange.query)), words)
        content_of(exchange.request, words, with_formats=False)


def _is_evidence(status: int) -> bool:
    """An error may repeat what the client sent, so its words are no evidence."""
    return 100 <= status < 400


def _without_credentials(query: Pairs) -> Pairs:
    return {
        name: values for name, values in query.items() if not (is_credential("query", name) and any(values))
    }


def _note_request_words(request: Message, query: Pairs, words: Words) -> None:
    words.values |= basic_auth_words(request)
    note_pairs(query, words)


@lru_cache(1024)
def _own_headers(names: tuple[str, ...]) -> list[str]:
    """Return the header names that are particular to the API."""
    return [
        name
        for name in names
        if is_token(name) and not _STANDARD_HEADER.fullmatch(name) and not looks_generated(name)
    ]


def _read_headers(message: Message, names: list[str]) -> SeenValues:
    if has_no_recorded_headers(message) and not names:
        return SeenValues()
    return SeenValues(
        profile_of_fields({name: [profile_of_text(message.headers[name])] for name in names}), 1
    )


def _seen_message(message: Message, headers: SeenValues, content: ContentProfile) -> SeenMessages:
    media_type, profile, _ = content
    if message.has_body is False:
        return SeenMessages(headers, empty=frozenset([media_type]))
    if message.has_body is not True and not isinstance(message.content_type, str):
        return SeenMessages(headers)
    if profile is FILE:
        return SeenMessages(headers, ((media_type, SeenValues()),), frozenset([media_type]))
    return SeenMessages(headers, ((media_type, SeenValues.one(profile)),))
