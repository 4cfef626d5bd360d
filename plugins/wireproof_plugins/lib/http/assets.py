"""Recognises requests that are not calls to the API: for web pages, their files, and the contract itself."""

import re

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.http.body import JsonBody, json_value, whole_text
from wireproof_plugins.lib.http.exchange import Exchange, media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type

_FILE = lazy_pattern(
    r"\.(?:m?js|css|map|html?|ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|otf|eot|wasm|webmanifest|mp[34]|webm)$"
    r"|^/(?:robots\.txt|sitemap\.xml|manifest\.json)$",
    re.IGNORECASE,
)
_PART_OF_A_PAGE = lazy_pattern(r"text/css|\w+/(?:x-)?(?:java|ecma)script|font/.*|application/wasm")
_PAGES = ("text/html", "application/xhtml+xml")
_DATA = lazy_pattern(
    r".*[/+](?:(?:x-)?(?:nd)?json|jsonl|(?<!svg\+)xml|(?:x-)?yaml|csv|pdf|zip|event-stream)"
    r"|.*/vnd\.(?:ms-excel|openxml.*)"
)
_DATA_OF_A_SITE = lazy_pattern(r"\.(?:m?js|css)\.map$|\.webmanifest$|^/sitemap\.xml$|/manifest\.json$")
_LIKE_AN_API = lazy_pattern(r"/(?:apis?|rest|v\d+)(?:/|$)", re.IGNORECASE)
_CONTRACT_FILE = lazy_pattern(r"/(?:openapi|swagger|api-docs)(?:\.v\d+)?(\.json|\.ya?ml)?/?$", re.IGNORECASE)
_VERSION_IN_YAML = lazy_pattern(r"""^(?:openapi|swagger): *["']?[23]\.\d""", re.MULTILINE)


def is_asset(exchange: Exchange) -> bool:
    """True if the exchange fetches a page, a contract, or a file such as a script, a font or an image."""
    if exchange.method not in ("GET", "HEAD"):
        return False
    headers, path, media_type = exchange.request.headers, exchange.path, _media_type(exchange)
    if _is_a_contract(exchange, media_type):
        return True
    is_data = media_type not in _PAGES and (is_json_type(media_type) or _DATA.fullmatch(media_type))
    if is_data and not _DATA_OF_A_SITE.search(path):
        return False
    destination, has_failed = headers.get("sec-fetch-dest"), exchange.status in range(400, 600)
    if destination in ("document", "iframe"):  # A person may open an API's address, too.
        return not _LIKE_AN_API.search(path) or (media_type in _PAGES and not has_failed)
    if destination not in (None, "empty"):  # The browser sent it, not a script.
        return True
    if "authorization" in headers:
        return False
    # A framework's test client fetches a page with no Accept at all, and Java's client asks for HTML first.
    asked = exchange.request.header("accept")
    wants_page = str(asked).startswith("text/html") or (asked is None and exchange.status == 200)
    is_page = media_type in _PAGES and wants_page and destination is None and not has_failed
    return is_page or bool(_FILE.search(path) or _PART_OF_A_PAGE.fullmatch(media_type))


def is_opened_page(exchange: Exchange) -> bool:
    """True if a browser says that it opened the address, and was given a page."""
    is_opened = exchange.request.headers.get("sec-fetch-dest") == "document" and exchange.method == "GET"
    return is_opened and exchange.status == 200 and _media_type(exchange) in _PAGES


def _media_type(exchange: Exchange) -> str:
    content_type = exchange.response.content_type
    return media_type_of(content_type) if isinstance(content_type, str) else ""


def _is_a_contract(exchange: Exchange, media_type: str) -> bool:
    """True if the answer is an OpenAPI or Swagger document, by its name, its media type or its content."""
    named, text = _CONTRACT_FILE.search(exchange.path), whole_text(exchange.response)
    if named and (named[1] or isinstance(text, Unknown) or not (text and is_json_type(media_type))):
        return True
    if media_type.startswith("application/vnd.oai.openapi"):
        return True
    if isinstance(text, Unknown) or "paths" not in text:
        return False
    if not is_json_type(media_type):
        return bool(_VERSION_IN_YAML.search(text)) and not media_type.startswith("text/html")
    body = json_value(exchange.response)
    keys = body.value.keys() if isinstance(body, JsonBody) and isinstance(body.value, dict) else ()
    return "paths" in keys and ("openapi" in keys or "swagger" in keys)
