"""Whether a request presents the credential of a security scheme. Its value is never judged."""

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.openapi.bodies import FORM
from wireproof_plugins.lib.openapi.model import Scheme
from wireproof_plugins.lib.openapi.parameters import REDACTED, WAS_REDACTED
from wireproof_plugins.lib.openapi.styles import Pairs, cookie_pairs, query_pairs

TOKEN_PARAMETER = "access_token"  # RFC 6750, sections 2.2 and 2.3
# RFC 9449 and RFC 4559 carry these credentials under another name too.
_ALSO_WRITTEN = {"bearer": ("dpop",), "negotiate": ("ntlm",)}
# RFC 6749, section 7.1, leaves the type of an access token to the server.
_NEVER_TOKENS = ("basic", "digest", "negotiate", "ntlm")
_OTHER_TOKEN_TYPE = Unknown("the Authorization header may hold an access token of a type other than Bearer")


def is_presented(scheme: Scheme, request: Message, query: Pairs) -> bool | Unknown:
    if isinstance(scheme.location, Unknown):
        return scheme.location
    if scheme.location == "query":
        return any(query.get(scheme.key, ()))
    if scheme.key == "bearer" and scheme.location == "authorization" and _has_token_parameter(request, query):
        return True
    header = request.header(scheme.key.lower() if scheme.location == "header" else scheme.location)
    if not isinstance(header, str):
        return False if header is None else header
    if scheme.location == "header":
        return bool(header)
    if REDACTED.fullmatch(header):
        return WAS_REDACTED
    if scheme.location == "cookie":
        return any(cookie_pairs(header).get(scheme.key, ()))
    written, _, credential = header.partition(" ")
    return is_of_scheme(written.lower(), scheme) if credential.strip() else False


def is_of_scheme(written: str, scheme: Scheme) -> bool | Unknown:
    """Whether a credential in the Authorization header, after this lower-case word, is the scheme's."""
    if written in (scheme.key, *_ALSO_WRITTEN.get(scheme.key, ())):
        return True
    return _OTHER_TOKEN_TYPE if scheme.is_oauth and written not in _NEVER_TOKENS else False


def _has_token_parameter(request: Message, query: Pairs) -> bool:
    if TOKEN_PARAMETER in query or any(name == TOKEN_PARAMETER for name, _ in request.fields or ()):
        return True
    is_form = isinstance(request.content_type, str) and media_type_of(request.content_type) == FORM
    return is_form and isinstance(request.body, str) and TOKEN_PARAMETER in query_pairs(request.body)
