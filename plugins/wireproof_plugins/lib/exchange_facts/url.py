"""The facts of an exchange's URL."""

from urllib.parse import unquote_plus

from wireproof import Table, Unknown
from wireproof_plugins.lib.exchange_facts.pairs import as_sent, joined, name_and_value
from wireproof_plugins.lib.exchange_facts.selection import Selection
from wireproof_plugins.lib.http.exchange import Exchange

_NO_SCHEME = Unknown("the scheme was not recorded", cause="no-scheme")
_NO_HOST = Unknown("the host was not recorded", cause="url-no-host")


def url_scheme(exchange: Exchange) -> str | Unknown:
    return (exchange.origin or "").partition("//")[0].removesuffix(":") or _NO_SCHEME


def url_host(exchange: Exchange) -> str | Unknown:
    authority = (exchange.origin or "").partition("//")[2]
    return (authority if authority.endswith("]") else authority.rsplit(":", 1)[0]) or _NO_HOST


def query_values(exchange: Exchange, wanted: Selection) -> Table[str | Unknown]:
    fields = (name_and_value(field) for field in exchange.query.split("&") if field)
    sent = joined((unquote_plus(name), unquote_plus(value)) for name, value in fields)

    def find(name: str) -> str | Unknown | None:
        return as_sent(exchange.request, sent[name]) if name in sent else exchange.absent_query(name)

    return wanted.table(find, sent, exchange.absent_query("*") if wanted.is_whole else None)
