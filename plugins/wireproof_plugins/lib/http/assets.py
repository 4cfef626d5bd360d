"""Tells web pages and the files that they load from calls to an API."""

import re

from wireproof_plugins.lib.http.exchange import Exchange, media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type

_FILE = re.compile(
    r"\.(?:m?js|css|map|html?|ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|otf|eot|wasm|webmanifest|mp[34]|webm)$"
    r"|^/(?:robots\.txt|sitemap\.xml|manifest\.json)$",
    re.IGNORECASE,
)
_MEDIA_TYPE = re.compile(r"text/css|\w+/(?:x-)?(?:java|ecma)script|font/.*|application/wasm")
_NEVER_AN_API = (".map", ".webmanifest", "/manifest.json")


def is_asset(exchange: Exchange) -> bool:
    """True if the exchange fetches a page, or a file such as a script, a font or an image."""
    headers, content_type = exchange.request.headers, exchange.response.content_type
    if exchange.method not in ("GET", "HEAD"):
        return False
    media_type = media_type_of(content_type) if isinstance(content_type, str) else ""
    if is_json_type(media_type) and not exchange.path.endswith(_NEVER_AN_API):
        return False
    if headers.get("sec-fetch-dest", "empty") != "empty":  # The browser sent it, not a script.
        return True
    if "authorization" in headers:
        return False
    is_page = media_type == "text/html" and headers.get("accept", "").startswith("text/html")
    return is_page or bool(_FILE.search(exchange.path) or _MEDIA_TYPE.fullmatch(media_type))
