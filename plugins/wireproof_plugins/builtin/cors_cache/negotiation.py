"""What the answers for one URL depend on, as far as a whole capture shows it."""

from collections.abc import Iterable
from math import inf
from typing import Literal, Self

from msgspec import Struct

from wireproof import Caseless, Raw, Record, Sightings, Subject, Unknown
from wireproof_plugins.builtin.cors_cache.browser import is_served_200
from wireproof_plugins.builtin.cors_cache.cache_subjects import vary_of
from wireproof_plugins.builtin.cors_cache.memory import Remembering, Seen, Values, digest, shared, url_key
from wireproof_plugins.lib.http.exchange import Exchange, media_type_of
from wireproof_plugins.lib.http.fields import cache_control, http_date

Part = Literal["body", "Content-Encoding", "Content-Type"]
_SHOWN_BY: dict[str, Part] = {
    "accept": "Content-Type",
    "accept-encoding": "Content-Encoding",
    "accept-language": "body",
    "authorization": "body",
    "cookie": "body",
}
_FORGOTTEN = Unknown("there were too many cacheable URLs to remember them all", cause="forgotten")


class Dependence(Record, frozen=True):
    header: str
    """A request header, in lower case."""
    part: Part
    """Two values of the header each always got one form of this, and not the same one.

    Two bodies count only if one was still fresh at the Date of the other.
    """


class Negotiation(Subject, frozen=True, kw_only=True):
    """Two or more 200s to GET on one URL, each with a `max-age` or `s-maxage` above 0."""

    dependences: tuple[Dependence, ...] | Unknown
    """The request headers with which the answer changed."""
    directives: Raw[Caseless[tuple[str, ...]]] = ()
    """The names that every response has in Cache-Control."""
    vary: Raw[Caseless[tuple[str, ...]]] = ()
    """The names that every response lists in Vary."""


class _Answers(Struct, frozen=True, gc=False):
    """What one value of a header got, as digests."""

    sent: str
    got: Values
    since: float = -inf
    until: float = inf
    """From the first answer until the last went stale, where that is known and matters."""

    def __or__(self, other: "_Answers") -> "_Answers":
        since, until = min(self.since, other.since), max(self.until, other.until)
        return _Answers(self.sent, self.got | other.got, since, until)


class _Extremes(Struct, frozen=True, gc=False):
    """Two values of a header stand for all: the least and the greatest are the same in any order."""

    least: _Answers
    greatest: _Answers

    def __or__(self, other: "_Extremes") -> "_Extremes":
        if self == other:
            return self
        each = self.least, self.greatest, other.least, other.greatest
        got: dict[str, _Answers] = {}
        for answers in each:
            got[answers.sent] = got.get(answers.sent, answers) | answers
        return _Extremes(got[min(got)], got[max(got)])

    @property
    def depends(self) -> bool:
        first, second = self.least, self.greatest
        overlap = first.since <= second.until and second.since <= first.until
        return overlap and first.got != second.got and not (first.got.differ or second.got.differ)


class _Url(Seen):
    directives: tuple[str, ...]
    vary: tuple[str, ...]
    extremes: tuple[_Extremes | None, ...]
    """For each header of `_SHOWN_BY`."""

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.directives = tuple(name for name in self.directives if name in other.directives)
        self.vary = tuple(name for name in self.vary if name in other.vary)
        self.extremes = tuple(
            mine | theirs if mine and theirs else mine or theirs
            for mine, theirs in zip(self.extremes, other.extremes, strict=True)
        )


class NegotiationObserver(Remembering[_Url]):
    remembers = "cacheable URLs"

    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        response = exchange.response
        if not is_served_200(exchange):
            return ()
        directives, _ = cache_control(response.headers.get("cache-control", ""))
        vary = response.header("vary")
        lifetimes = (directives[name].seconds or 0 for name in ("max-age", "s-maxage") if name in directives)
        if (lifetime := max(lifetimes, default=0)) and not isinstance(vary, Unknown):
            names = shared(tuple(sorted(directives))), shared(tuple(vary_of(vary or "")[0]))
            extremes = _extremes(exchange, lifetime)
            self.notes.add(url_key(exchange), _Url.at(exchange, position, *names, extremes))
        return ()

    def conclude(self) -> Iterable[tuple[Subject, Sightings]]:
        for _, each in self.notes.items():
            if each.repeated:
                pairs = zip(_SHOWN_BY.items(), each.extremes, strict=True)
                found = tuple(Dependence(*shown) for shown, seen in pairs if seen and seen.depends)
                subject = Negotiation(
                    operation=each.operation, dependences=found, directives=each.directives, vary=each.vary
                )
                yield subject, each.sightings
        if self.notes.overflowed:  # these rules prove nothing, so they stay undecided and the run can PASS
            yield Negotiation(operation="", dependences=_FORGOTTEN), Sightings()


def _extremes(exchange: Exchange, lifetime: int) -> tuple[_Extremes | None, ...]:
    response = exchange.response
    encoding, label = response.header("content-encoding"), response.content_type
    got: dict[Part, Values] = {}
    if not isinstance(encoding, Unknown):
        got["Content-Encoding"] = Values.of(encoding)
    if isinstance(label, str):
        got["Content-Type"] = Values.of(media_type_of(label))
    if not (isinstance(response.body, Unknown) or response.cut):
        got["body"] = Values.of(response.body)
    date = http_date(response.headers.get("date", ""))
    fresh = () if date is None else (date, date + lifetime)
    found: list[_Extremes | None] = []
    for name, part in _SHOWN_BY.items():
        if isinstance(sent := exchange.request.header(name), Unknown) or part not in got:
            found.append(None)
        else:
            answers = _Answers(digest(sent), got[part], *(fresh if part == "body" else ()))
            found.append(shared(_Extremes(answers, answers)))
    return tuple(found)
