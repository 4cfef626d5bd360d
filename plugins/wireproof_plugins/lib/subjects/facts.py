"""The subjects that an exchange gives when it is compared with a contract, and their facts.

The docstrings are printed in the rule reference.
"""

from typing import Literal

from wireproof import Record, Subject, Unknown
from wireproof_plugins.lib.http.syntax import Method
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.properties import ExtraProperty, Property

Undeclared = Literal["path", "method", "status", "media type"]


class QueryKey(Record, frozen=True):
    name: str
    """It prints as `*` if it is masked."""
    declared: bool | Unknown
    """A parameter or a security scheme accounts for it."""


class SchemeUse(Record, frozen=True):
    scheme: str
    """The contract's name for the security scheme."""
    presented: bool | Unknown
    """The request carries a credential of this kind. Whether it is a good one is not known."""


class SecurityAlternative(Record, frozen=True):
    name: str
    """Its schemes, joined by `+`."""
    credentials: tuple[SchemeUse, ...]
    """All of them are needed. With none, access is anonymous."""


class Deprecation(Record, frozen=True):
    name: str
    """`the operation`, or a parameter."""
    used: bool | Unknown
    """The request uses it."""


class ExchangeSubject(Subject, frozen=True, kw_only=True):
    preflight: bool | Unknown = False
    """The request is a CORS preflight, which a browser sends by itself before a cross-origin call."""


class RequestFacts(ExchangeSubject, frozen=True):
    """A request under one of the contract's servers."""

    method: Method
    """Such as `GET`."""
    status: int | Unknown
    """What the server answered."""
    path_declared: bool | Unknown
    """Some path of the contract matches."""
    declared_methods: tuple[str, ...] | Unknown
    """The operation's own method or, where none matches, all that the path declares."""
    query: tuple[QueryKey, ...] | None = None
    """The keys of the query string; none where no operation matches."""
    security: tuple[SecurityAlternative, ...] = ()
    """Any one of them is enough."""
    deprecations: tuple[Deprecation, ...] = ()
    """What the operation marks as deprecated."""
    near_path: str | None = None
    """Where no path matches, the declared one that it would match but for its slashes, dots or case."""
    near_in_case: bool = False
    """The path differs from `near_path` only in case."""
    slashed_variable: str | None = None
    """The variable of `near_path` whose value would hold slashes. The site is then its parameter."""
    redirected: bool | Unknown = False
    """No path matches, and the answer redirects to the declared one that was meant, or for good to any."""


class DeclaredParameter(ExchangeSubject, frozen=True):
    """A query, header or cookie parameter that the operation declares, in one request."""

    status: int | Unknown
    """What the server answered."""
    location: Literal["query", "header", "cookie"]
    """Where it travels."""
    name: str
    """As the contract writes it."""
    required: bool | Unknown
    """The contract requires it."""
    sent: bool | Unknown
    """The request has it."""


class RequestValue(ExchangeSubject, frozen=True):
    """A parameter's value or a body that a request carries."""

    status: int | Unknown
    """What the server answered."""
    location: Literal["path", "query", "header", "cookie", "body"]
    """Where it travels."""
    name: str
    """The parameter's name; empty for a body."""
    breaches: tuple[Breach, ...] | Unknown
    """How it breaks its schema."""
    undeclared: Undeclared | None = None
    """What the contract lacks, if it is a body that no declaration covers."""
    presumed: str | None = None
    """Then the declaration that is plainly meant, if the body could be read by it."""
    presumed_breaches: tuple[Breach, ...] = ()
    """How the body breaks the schema of that declaration."""


class BodyFacts(ExchangeSubject, frozen=True):
    status: int | Unknown
    """What the server answered."""
    sent: bool | Unknown
    """The message has at least one byte of content."""
    media_type: str | Unknown | None
    """What the message calls its content, without parameters."""
    declared_types: tuple[str, ...] | Unknown
    """The media types and ranges that the contract lists. With none, it declares no body."""
    matched_type: str | Unknown | None
    """The most specific of them that covers the message's."""


class RequestBody(BodyFacts, frozen=True):
    """A request's body, or the lack of one."""

    required: bool | Unknown
    """The contract requires a body."""
    read_only: tuple[Property, ...] | Unknown
    """Properties in it that are marked `readOnly`."""
    extra_properties: tuple[ExtraProperty, ...] | Unknown = ()
    """Properties in it that their object does not list, though it lists some."""
    unconstrained: bool = False
    """It is JSON, and its schema is empty or absent, so any value conforms."""


class ResponseFacts(ExchangeSubject, frozen=True):
    """The answer to a declared operation."""

    status: int | Unknown
    """Its status code."""
    declared_statuses: tuple[str, ...]
    """Such as `200`, `4XX` and `default`."""
    matched_status: str | Unknown | None
    """The most specific of them that covers the status."""


class ResponseHeader(ExchangeSubject, frozen=True):
    """A header that the contract declares, in one response."""

    matched_status: str
    """The declared response that applies."""
    name: str
    """As the contract writes it."""
    required: bool | Unknown
    """The contract requires it."""
    sent: bool | Unknown
    """The response has it."""
    breaches: tuple[Breach, ...] | Unknown | None
    """How its value breaks its schema; none if it has no schema or is absent."""


class ResponseBody(BodyFacts, frozen=True, kw_only=True):
    """The body of a response that HTTP allows to have one, or the lack of it in a declared response."""

    matched_status: str
    """The declared response that applies; if none does, the status itself."""
    undeclared: Undeclared | None = None
    """What the contract lacks, if no declaration covers the body."""
    presumed: str | None = None
    """Then the declaration that is plainly meant, if the body could be read by it."""
    presumed_breaches: tuple[Breach, ...] = ()
    """How the body breaks the schema of that declaration."""
    json_declared: bool | Unknown
    """Every media type that could apply is JSON and has a schema."""
    breaches: tuple[Breach, ...] | Unknown
    """How it breaks the schema of its media type."""
    write_only: tuple[Property, ...] | Unknown
    """Properties in it that are marked `writeOnly`."""
    extra_properties: tuple[ExtraProperty, ...] | Unknown
    """Properties in it that their object does not list, though it lists some."""
    possible_secrets: tuple[ExtraProperty, ...] | Unknown = ()
    """Those of `extra_properties` that hold a secret, may hold one, or are named like one."""
    unconstrained: bool = False
    """It is JSON, and its schema is empty or absent, so any value conforms."""


class DeclaredStatus(Subject, frozen=True):
    """A response that the contract declares for an operation that was called and answered."""

    status: str
    """Such as `404`, `4XX` or `default`."""
    times_seen: int
    """How many responses in the whole capture it covers."""
