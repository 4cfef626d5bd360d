"""Recognises the 304s and CORS blocks that a browser hides when it records traffic.

The observers of both CORS and caching must allow for them.
"""

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import RECORD_WITHOUT_CACHE
from wireproof_plugins.lib.http.exchange import Exchange, split_url

MAY_BE_304 = Unknown(
    "a browser records a revalidated response as 200",
    cause="may-be-304",
    fix=RECORD_WITHOUT_CACHE,
)
MAY_BE_BLOCKED = Unknown(
    "no response was recorded, which is also how a browser records a CORS block",
    cause="may-be-blocked",
    fix="Look for a CORS error in the browser's console, or record with `wireproof record`",
)


def is_revalidation(exchange: Exchange) -> bool:
    """True if the request asks whether a stored response is still valid."""
    sent = exchange.request.headers
    return "if-none-match" in sent or "if-modified-since" in sent


def may_hide_304(exchange: Exchange) -> bool:
    """True if a recorded 200 may really be a stored response that a 304 confirmed."""
    if exchange.status != 200 or not is_revalidation(exchange):
        return False
    return exchange.by_browser or exchange.from_cache or "*" in exchange.response.withheld


def is_served_200(exchange: Exchange) -> bool:
    """True if a GET got a 200 from the server, and not from the browser's cache."""
    is_200 = exchange.method == "GET" and exchange.status == 200
    return is_200 and not exchange.from_cache and not may_hide_304(exchange)


def may_hide_block(exchange: Exchange) -> bool:
    """True if CORS may have blocked the fetch. A browser then records no response and no Origin."""
    request = exchange.request
    if not (isinstance(exchange.status, Unknown) and isinstance(request.header("origin"), Unknown)):
        return False
    return split_url(request.headers.get("referer", ""))[0] != exchange.origin
