"""Tells whether a request presents the credential of a security scheme. Its value is never judged."""

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.http.exchange import Exchange, Message, media_type_of
from wireproof_plugins.lib.http.secrets import WAS_REDACTED, is_redacted
from wireproof_plugins.lib.http.syntax import FORM, query_pairs
from wireproof_plugins.lib.openapi.model import Scheme
from wireproof_plugins.lib.openapi.styles import Pairs, cookie_pairs

TOKEN_PARAMETER = "access_token"  # RFC 6750, sections 2.2 and 2.3
# RFC 9449 and RFC 4559 carry these credentials under another name too.
_ALSO_WRITTEN = {"bearer": ("dpop",), "negotiate": ("ntlm",)}
# RFC 6749, section 7.1, leaves the type of an access token to the server.
_NEVER_TOKENS = ("basic", "digest", "negotiate", "ntlm")
_OTHER_TOKEN_TYPE = Unsupported(
    "the Authorization header may hold an access token of a type other than Bearer", cause="other-token-type"
)


def is_presented(scheme: Scheme, exchange: Exchange, query: Pairs) -> bool | Unknown:
    """True if the request carries the scheme's credential, or `Unknown` if the capture cannot show that."""
    if isinstance(scheme.location, Unknown):
        return scheme.location
    request, unknown = exchange.request, None
    if scheme.location == "query":
        if any(query.get(scheme.key, ())):
            return True
        unknown = (
            _why_possibly_redacted(request)
            if scheme.key in query
            else exchange.why_unsure("query-key", scheme.key, is_credential=True)
        )
        return False if unknown is None else unknown
    is_bearer = scheme.key == "bearer" and scheme.location == "authorization"
    if is_bearer and _has_token_parameter(request, query):
        return True
    name = scheme.key.lower() if scheme.location == "header" else scheme.location
    header = exchange.request.header(name, is_credential=True, is_parameter=True)
    if header is None:  # the token may have been in the query
        unknown = exchange.why_unsure("query") if is_bearer else None
        return False if unknown is None else unknown
    return header if isinstance(header, Unknown) else _is_in_header(header, scheme, request)


def _is_in_header(header: str, scheme: Scheme, request: Message) -> bool | Unknown:
    if scheme.location == "header":
        is_sent = bool(header)
    elif is_redacted(header) or header.startswith(("<", "[", "{{")):  # no scheme or cookie starts so
        return WAS_REDACTED
    elif scheme.location == "cookie":
        values = cookie_pairs(header).get(scheme.key)
        if values is None and "=" in header:
            return False
        is_sent = any(values or ())
    else:
        written, _, credential = header.partition(" ")
        if credential.strip():
            return is_of_scheme(written.lower(), scheme)
        is_sent = False
    unknown = None if is_sent else _why_possibly_redacted(request)
    return is_sent if unknown is None else unknown


def _why_possibly_redacted(request: Message) -> Unknown | None:
    """Return why an empty or malformed credential may be a recorder's replacement for a real one."""
    return request.why_unsure("value", is_credential=True)


def is_of_scheme(written: str, scheme: Scheme) -> bool | Unknown:
    """True if an Authorization header that starts with this lower-case word belongs to the scheme."""
    if written in (scheme.key, *_ALSO_WRITTEN.get(scheme.key, ())):
        return True
    return _OTHER_TOKEN_TYPE if scheme.is_oauth and written not in _NEVER_TOKENS else False


def _has_token_parameter(request: Message, query: Pairs) -> bool:
    if TOKEN_PARAMETER in query or any(name == TOKEN_PARAMETER for name, _ in request.fields or ()):
        return True
    is_form = isinstance(request.content_type, str) and media_type_of(request.content_type) == FORM
    return is_form and isinstance(request.body, str) and TOKEN_PARAMETER in query_pairs(request.body)
