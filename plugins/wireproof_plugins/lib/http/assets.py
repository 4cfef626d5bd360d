"""Tells calls to an API from web pages, the files that they load, and the API's own contract."""

import re

from wireproof import Unknown
from wireproof_plugins.lib.http.body import JsonBody, json_value, whole_text
from wireproof_plugins.lib.http.exchange import Exchange, media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type

_FILE = re.compile(
    r"\.(?:m?js|css|map|html?|ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|otf|eot|wasm|webmanifest|mp[34]|webm)$"
    r"|^/(?:robots\.txt|sitemap\.xml|manifest\.json)$",
    re.IGNORECASE,
)
_MEDIA_TYPE = re.compile(r"text/css|\w+/(?:x-)?(?:java|ecma)script|font/.*|application/wasm")
_NEVER_AN_API = (".map", ".webmanifest", "/manifest.json")
_CONTRACT_FILE = re.compile(r"/(?:openapi|swagger|api-docs)(?:\.v\d+)?(?:\.json|\.ya?ml)?/?$", re.IGNORECASE)
_VERSION_IN_YAML = re.compile(r"""^(?:openapi|swagger): *["']?[23]\.\d""", re.MULTILINE)


def is_asset(exchange: Exchange) -> bool:
    """True if the exchange fetches a page, a contract, or a file such as a script, a font or an image."""
    headers, content_type = exchange.request.headers, exchange.response.content_type
    if exchange.method not in ("GET", "HEAD"):
        return False
    media_type = media_type_of(content_type) if isinstance(content_type, str) else ""
    if _is_a_contract(exchange, media_type):
        return True
    if is_json_type(media_type) and not exchange.path.endswith(_NEVER_AN_API):
        return False
    if headers.get("sec-fetch-dest", "empty") != "empty":  # The browser sent it, not a script.
        return True
    if "authorization" in headers:
        return False
    # A framework's test client fetches a page with no Accept at all.
    asked = exchange.request.header("accept")
    wants_page = str(asked).startswith("text/html") or (asked is None and exchange.status == 200)
    is_page = media_type == "text/html" and wants_page
    return is_page or bool(_FILE.search(exchange.path) or _MEDIA_TYPE.fullmatch(media_type))


def _is_a_contract(exchange: Exchange, media_type: str) -> bool:
    """True if the answer is an OpenAPI or Swagger document, by its name, its media type or its content."""
    if _CONTRACT_FILE.search(exchange.path) or media_type.startswith("application/vnd.oai.openapi"):
        return True
    if isinstance(text := whole_text(exchange.response), Unknown) or "paths" not in text:
        return False
    if not is_json_type(media_type):
        return bool(_VERSION_IN_YAML.search(text)) and not media_type.startswith("text/html")
    body = json_value(exchange.response)
    keys = body.value.keys() if isinstance(body, JsonBody) and isinstance(body.value, dict) else ()
    return "paths" in keys and ("openapi" in keys or "swagger" in keys)
