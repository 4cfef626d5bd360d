"""Writes an edit to a file as a unified diff.

`difflib` takes a minute to compare two versions of a large contract, whose lines repeat. The places that an
edit touches are known, so only the lines there are compared.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator
from difflib import Match, SequenceMatcher
from io import StringIO
from itertools import accumulate
from typing import Any, NamedTuple

from wireproof_plugins.lib.base.rewriting import SourceFile, Splice, spliced
from wireproof_plugins.lib.base.text import visible


class _Stretch(NamedTuple):
    """The lines from `first` up to `after`, and the splices that touch them."""

    first: int
    after: int
    splices: list[Splice]


class _KnownMatches(SequenceMatcher[str]):
    """Lets `difflib` make hunks from matches that were found beforehand."""

    def __init__(self, matches: Iterable[Match]) -> None:
        super().__init__()
        self._joined = [Match(0, 0, 0)]
        for match in matches:
            last = self._joined[-1]
            if (last.a + last.size, last.b + last.size) == (match.a, match.b):
                self._joined[-1] = last._replace(size=last.size + match.size)
            else:
                self._joined.append(match)

    def get_matching_blocks(self) -> list[Match]:
        return self._joined


def unified_diff(name: str, source: SourceFile, value: Any) -> str:
    """Return the diff, for `patch -p0`, that makes a file hold `value`."""
    text = source.data.decode(source.encoding)
    old, new, matches, done = _lines(text), list[str](), list[Match](), 0
    # The offsets of splices do not count a byte order mark.
    starts = list(accumulate(map(len, old), initial=len(source.text) - len(text)))
    for first, after, splices in _stretches(source.splices_to(value), starts[:-1]):
        matches.append(Match(done, len(new), first - done))
        new += old[done:first]
        edited = _lines(spliced("".join(old[first:after]), splices, starts[first]))
        within = SequenceMatcher(None, old[first:after], edited).get_matching_blocks()[:-1]
        matches += (Match(first + match.a, len(new) + match.b, match.size) for match in within)
        new += edited
        done = after
    matches.append(Match(done, len(new), len(old) - done))
    new += old[done:]
    lines = [f"--- {visible(name)}\n", f"+++ {visible(name)}\n", *_hunks(old, new, matches)]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str) -> list[str]:
    return list(StringIO(text, newline="\n"))


def _stretches(splices: Iterable[Splice], starts: list[int]) -> list[_Stretch]:
    """Group the splices that touch the same or neighbouring lines. `starts` has the offset of each line."""
    stretches: list[_Stretch] = []
    for splice in splices:
        first, after = bisect(starts, splice.start) - 1, bisect(starts, splice.end)
        if stretches and first <= stretches[-1].after:
            stretches[-1] = stretches[-1]._replace(after=after)
        else:
            stretches.append(_Stretch(first, after, []))
        stretches[-1].splices.append(splice)
    return stretches


def _hunks(old: list[str], new: list[str], matches: list[Match]) -> Iterator[str]:
    for hunk in _KnownMatches(matches).get_grouped_opcodes():
        yield f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n"
        for kind, first, after, new_first, new_after in hunk:
            if kind == "equal":
                yield from (f" {line}" for line in old[first:after])
            else:
                yield from (f"-{line}" for line in old[first:after])
                yield from (f"+{line}" for line in new[new_first:new_after])


def _range(first: int, after: int) -> str:
    return str(after) if after - first == 1 else f"{min(first + 1, after)},{after - first}"
