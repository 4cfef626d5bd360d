"""Gives a request's URL and those that its response points to, spelled alike so that rules can join them."""

import re
from contextlib import suppress
from urllib.parse import quote, urljoin

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import Exchange, scheme_and_host, split_url
from wireproof_plugins.lib.http.secrets import REPLACED, is_masked
from wireproof_plugins.lib.http.syntax import parse_content_type

NO_SCHEME = Unrecorded("the scheme was not recorded", cause="no-scheme")
NO_HOST = Unrecorded("the host was not recorded", cause="url-no-host")

_ESCAPE = re.compile("%([0-9A-Fa-f]{2})")
_RESERVED = "%:/?#[]@!$&'()*+,;="
_LINK = re.compile(r'<([^<>]*+)>((?:[^,<"]|"(?:[^"\\]|\\.)*+"?)*+)')


def request_url(exchange: Exchange) -> str | Unknown:
    scheme, host = scheme_and_host(exchange.origin or "")
    if not (scheme and host):
        return NO_SCHEME if host else NO_HOST
    if is_masked(exchange.path):
        return REPLACED
    if (reason := exchange.why_unsure("query")) is not None:
        return reason
    return _spelled(exchange.origin or "", exchange.path, exchange.query)


def resolved(exchange: Exchange, reference: str) -> str | Unknown | None:
    """Return the URL that a reference in an exchange stands for, or `None` if that is no HTTP URL."""
    base = "" if reference.lower().startswith(("http://", "https://")) else request_url(exchange)
    if isinstance(base, Unknown):
        return base
    with suppress(ValueError):
        origin, path, query = split_url(urljoin(base, reference.strip()))
        return _spelled(origin, path, query) if origin else None
    return None


def links_in(header: str) -> dict[str, str]:
    """Return the first reference of each relation in a Link header (RFC 8288, section 3)."""
    links: dict[str, str] = {}
    for reference, parameters in _LINK.findall(header):
        # A link's parameters have the syntax of a media type's.
        for relation in parse_content_type(parameters).parameters.get("rel", "").lower().split():
            links.setdefault(relation, reference)
    return links


def _spelled(origin: str, path: str, query: str) -> str:
    """Return a URL with the escapes that RFC 3986, section 6.2.2, gives it."""
    target = quote(f"{path}?{query}" if query else path, _RESERVED, errors="replace")
    return origin + _ESCAPE.sub(lambda escape: quote(bytes.fromhex(escape[1]), ""), target)
