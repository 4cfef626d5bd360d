"""Finds the credentials in recorded requests, and writes them as OpenAPI security requirements."""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.base.english import camel_case, words_of
from wireproof_plugins.lib.base.vocabulary import looks_generated
from wireproof_plugins.lib.http.exchange import NO_HEADERS_RECORDED, Exchange, Message
from wireproof_plugins.lib.http.secrets import authenticates, is_redacted
from wireproof_plugins.lib.inference.schemas import Json
from wireproof_plugins.lib.openapi.styles import Pairs, cookie_pairs

_HTTP_SCHEMES = ("basic", "bearer", "digest", "negotiate")


class SeenCredential(NamedTuple):
    """The place and name of a credential in a request, without its value."""

    location: str
    """This is `header`, `query`, `cookie`, or `http` for a registered Authorization scheme."""
    name: str

    @property
    def carrier(self) -> str:
        """The name of the header that holds the credential, or `query`."""
        return {"http": "authorization", "header": self.name}.get(self.location, self.location)


class RequestCredentials(NamedTuple):
    """The credentials of one request."""

    credentials: frozenset[SeenCredential]
    hidden: frozenset[str] = frozenset()
    """If it has none, the carriers from which the recorder may have dropped one. `*` is any header."""


@lru_cache(4096)
def is_credential(location: str, name: str) -> bool:
    return authenticates(location, name) and not looks_generated(name)


def basic_auth_words(request: Message) -> set[tuple[str, str]]:
    """Return the user and password of Basic authentication, so that a path never gets them as routes."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(secret).decode().partition(":")
            return {(user, "username"), (password, "password")}
    return set()


def has_no_recorded_headers(message: Message) -> bool:
    """True if the recorder kept no headers. One that keeps chosen headers keeps them every time."""
    return message.withheld.get("*") == NO_HEADERS_RECORDED


def credentials_of(exchange: Exchange, own: Iterable[str], query: Pairs) -> RequestCredentials:
    """Return the credentials that a request has. `own` are its API-specific header names."""
    headers, hidden = exchange.request.headers, []
    found = [
        SeenCredential("header", name)
        for name in own
        if is_credential("header", name) and headers[name].strip()
    ]
    found += (
        SeenCredential("query", name) for name in query if is_credential("query", name) and any(query[name])
    )
    # A header named for a session may only tie a client's calls together. It counts if there is no
    # other credential, and it is not named after the client, as `Kubectl-Session` is.
    sessions = [credential for credential in found if _is_session_header(credential)]
    found = [credential for credential in found if credential not in sessions]
    if authorization := headers.get("authorization", "").strip():
        scheme, _, secret = authorization.lower().partition(" ")
        if is_redacted(authorization):
            hidden.append("authorization")
        elif secret and scheme in _HTTP_SCHEMES:
            found.append(SeenCredential("http", scheme))
        else:
            found.append(SeenCredential("header", "authorization"))
    if not (found or hidden):
        client = words_of(headers.get("user-agent", ""))[:1]
        found += (session for session in sessions if words_of(session.name)[:1] != client)
    # A browser sends its cookies whether they are needed or not, so any other credential comes first.
    if not found and (cookie := headers.get("cookie")):
        pairs = cookie_pairs(cookie)
        names = sorted(name for name in pairs if is_credential("cookie", name) and any(pairs[name]))
        found += (SeenCredential("cookie", name) for name in names[:1])
    return RequestCredentials(
        frozenset(found), frozenset(() if found else [*hidden, *_unrecorded_carriers(exchange)])
    )


def _is_session_header(credential: SeenCredential) -> bool:
    return credential.location == "header" and words_of(credential.name)[-1:] == ["session"]


def _unrecorded_carriers(exchange: Exchange) -> Iterator[str]:
    """Yield the carriers that the recorder may have left out of a request."""
    for name in ("authorization", "cookie"):
        if isinstance(exchange.request.header(name, is_credential=True, is_parameter=True), Unknown):
            yield name
    if has_no_recorded_headers(exchange.request):
        yield "*"
    if exchange.why_unsure("query") is not None:
        yield "query"


def security_alternatives(seen: Set[RequestCredentials]) -> list[list[SeenCredential]] | None:
    """Return sets of credentials such that every call has one set. An empty set admits anybody.

    The result is `None` if the recorder may have hidden the credentials of every call.
    """
    sets = {request.credentials for request in seen if not request.hidden}
    if not sets:
        return None
    # A credential that one call did without is not needed.
    minimal = {whole for whole in sets if not any(part and part < whole for part in sets)}
    hidden = (request.hidden for request in seen if request.hidden)
    if not all(any(_may_hide(carriers, wanted) for wanted in minimal) for carriers in hidden):
        minimal.add(frozenset())
    return sorted(map(sorted, minimal), key=lambda alternative: (not alternative, alternative))


def _may_hide(hidden: Set[str], credentials: Set[SeenCredential]) -> bool:
    return all(
        credential.carrier in hidden or ("*" in hidden and credential.location != "query")
        for credential in credentials
    )


def scheme_name(credential: SeenCredential) -> str:
    """Return a name for the scheme, such as `bearerAuth` or `xApiKeyHeader`."""
    location, name = credential
    return camel_case(f"{name} {'auth' if location == 'http' else location}")


def security_scheme(credential: SeenCredential, version: str) -> Json | None:
    """Return the Security Scheme Object, or `None` for a cookie in Swagger 2.0, which cannot declare it."""
    location, name = credential
    if version.startswith("2"):
        if location == "cookie":
            return None
        if location == "http":
            as_api_key = SeenCredential("header", "authorization")
            return {"type": "basic"} if name == "basic" else security_scheme(as_api_key, version)
    if location == "http":
        return {"type": "http", "scheme": name}
    return {"type": "apiKey", "in": location, "name": name.title() if location == "header" else name}
