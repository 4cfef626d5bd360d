"""Looks through a whole capture for a part that its recorder kept.

The answer depends on the capture alone, never on which exchange asks, so order and workers change no report.
Nothing is read until an absence raises the question, and most questions end with the first few records.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any
from urllib.parse import unquote_plus
from uuid import uuid4

from wireproof_plugins.lib.http.exchange import Exchange, Malformed
from wireproof_plugins.lib.traffic.recorders import QUERY, QUERY_KEYS, REQUEST_HEADERS, RESPONSE_HEADERS

Records = Callable[[Sequence[bytes]], Iterable[Exchange | Malformed]]
"""Reads the capture from its start. Given marks, it may leave out records that hold none of them."""

_QUESTION_MARKS = (b"?", b"\\u003f", b"\\u003F")
FIRST_RECORDS, PARTS_REMEMBERED = 200, 10_000


class Search:
    def __init__(self, records: Records, token: str = "") -> None:
        self._records, self._token = records, token or uuid4().hex
        self._shown: set[tuple[str, str]] = set()
        self._not_shown: set[tuple[str, str]] = set()
        self._has_looked = self._has_seen_all = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _revived, (self._records, self._token)

    def shows(self, recorder: str, part: str) -> bool:
        """Whether some exchange from this row of the table of recorders has the part."""
        wanted = recorder, part
        if part == QUERY and not (wanted in self._shown or wanted in self._not_shown):
            # Every exchange of a log of paths asks this, and a glance at the bytes rules most blocks out.
            exchanges = (each for each in self._records(_QUESTION_MARKS) if isinstance(each, Exchange))
            is_shown = any(each.query and each.recorder == recorder for each in exchanges)
            (self._shown if is_shown else self._not_shown).add(wanted)
        while not (wanted in self._shown or self._has_seen_all or wanted in self._not_shown):
            self._look(wanted, None if self._has_looked else FIRST_RECORDS)
        return wanted in self._shown

    def _look(self, wanted: tuple[str, str], most: int | None) -> None:
        """Notes all that it passes, to spare the next question a search, unless there is too much."""
        count, overflowed = 0, False
        for record in islice(self._records(()), most):
            count += 1
            for part in _parts_of(record) if isinstance(record, Exchange) else ():
                if len(self._shown) < PARTS_REMEMBERED or part == wanted:
                    self._shown.add(part)
                else:
                    overflowed = True
        self._has_looked = True
        if count != most:
            self._has_seen_all = not overflowed
            self._not_shown |= {wanted} - self._shown


def _parts_of(exchange: Exchange) -> Iterator[tuple[str, str]]:
    row = exchange.recorder
    for name in exchange.request.headers:
        yield row, f"{REQUEST_HEADERS}:{name}"
    for name in exchange.response.headers:
        yield row, f"{RESPONSE_HEADERS}:{name}"
    if exchange.query:
        for pair in exchange.query.split("&"):
            yield row, f"{QUERY_KEYS}:{unquote_plus(pair.partition('=')[0])}"


def _revived(records: Records, token: str) -> Search:
    """A worker gets its own copy with each shard, but need search only once."""
    held = _searches(token)
    if not held:
        held.append(Search(records, token))
    return held[0]


@lru_cache(16)
def _searches(_token: str) -> list[Search]:
    return []
