"""Finds, over a whole capture, which origins each operation trusts with a user's credentials."""

from collections.abc import Iterable
from itertools import permutations
from typing import Self

from wireproof import Sightings, Subject
from wireproof_plugins.builtin.cors_cache.memory import ExchangeNote, RememberingObserver, digest
from wireproof_plugins.lib.http.exchange import Exchange, split_url

_HOSTS_KEPT = 64
_LONGEST_COUNTRY_CODE = 3


class Trust(Subject, frozen=True, kw_only=True):
    """The origins that one operation echoed beside Access-Control-Allow-Credentials."""

    sites: int
    """How many unrelated sites they belong to. Local hosts and bare addresses do not count."""
    lookalike: bool
    """One site's host starts or ends with another's, as `example.com.other.test` and `notexample.com` do."""
    refuses: bool
    """Some other origin was not echoed."""
    more: bool
    """There were too many hosts to keep, and the other facts are about a part of them."""


class _TrustedHosts(ExchangeNote):
    """The hosts that one operation trusted with credentials, and whether it refused any."""

    hosts: tuple[str, ...]
    """This holds at most one more than the limit, which shows that the limit was passed."""
    refuses: bool

    def merge(self, other: Self) -> None:
        super().merge(other)
        if other.hosts != self.hosts:
            self.hosts = tuple(sorted({*self.hosts, *other.hosts})[: _HOSTS_KEPT + 1])
        self.refuses |= other.refuses


class TrustObserver(RememberingObserver[_TrustedHosts]):
    """Builds one subject for each operation that echoes an Origin and allows credentials."""

    remembers = "operations that answer other origins"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        origin, answered = exchange.request.headers.get("origin"), exchange.response.headers
        may_lack_any_header = "*" in exchange.response.withheld
        if not (origin and isinstance(exchange.status, int)) or may_lack_any_header:
            return ()
        is_echoed = answered.get("access-control-allow-origin") == origin
        is_trusted = is_echoed and answered.get("access-control-allow-credentials") == "true"
        # An error often lacks the headers for every origin, and the API's own pages need none.
        is_refused = not is_echoed and exchange.status < 300 and origin != exchange.origin
        if (host := _public_host(origin)) and (is_trusted or is_refused):
            self.dropped_notes_matter |= is_trusted
            note = _TrustedHosts.at(exchange, position, (host,) if is_trusted else (), is_refused)
            self.notes.add(digest(f"{exchange.origin} {exchange.label}"), note)
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, note in self.notes.items():
            if note.hosts:
                subject = Trust(
                    operation=note.operation,
                    sites=len(set(map(_site, note.hosts))),
                    lookalike=any(_imitates(*pair) for pair in permutations(note.hosts, 2)),
                    refuses=note.refuses,
                    more=len(note.hosts) > _HOSTS_KEPT,
                )
                yield subject, note.sightings


def _public_host(origin: str) -> str | None:
    """Return the origin's host, or `None` if it is local or an IP address."""
    host = (split_url(origin)[0] or "").partition("//")[2].partition(":")[0]
    ending = host.rpartition(".")[2]
    return host if "." in host and ending[:1].isalpha() and ending not in ("local", "localhost") else None


def _site(host: str) -> str:
    """Return the host's last two labels. All of `co.uk` counts as one site, so this may miss a finding."""
    return ".".join(host.split(".")[-2:])


def _imitates(host: str, real: str) -> bool:
    """True if `host` belongs to another site, yet starts or ends with the name of `real`."""
    if _site(host) == _site(real):
        return False
    # `example.com.au` is rarely an imitation of `example.com`.
    is_prolonged = host.startswith(real) and len(host) > len(real) + 1 + _LONGEST_COUNTRY_CODE
    return is_prolonged or host.endswith(_site(real))
