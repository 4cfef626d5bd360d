"""Parses a large YAML text in parts, each in a process of its own, to the same result as in one.

A text is cut at a line that holds only a key. That line and those of the keys above it are the *seam*. The
part before the cut ends with the seam, and the part after it starts with the seam again. The cuts are guessed
from indentation, and the parser then confirms them. If it does not, the text is parsed whole.
"""

import re
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any, NamedTuple

from wireproof import MAX_BYTES, InputError, MemberLines, RepeatedKey, parse_document
from wireproof_plugins.lib.base.forks import can_fork, forked_map, processes_allowed
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.numbers import read_number

BYTES_WORTH_A_PROCESS, _MOST_PARTS = 512 << 10, 8
_DEEPEST_INDENT = 100
_ONLY_A_KEY = lazy_pattern(rb""" *[\w/$'"](?:[^\n:#]|:\S)*+: *\r?\n""")
# No result depends on these two. They only spare a cut that would be refused.
_JSON = lazy_pattern(rb"\W*[{\[]")
_ALIAS = lazy_pattern(rb"\*(?:(?<=[:-] \*)|(?<=\[\*))[\w-]+ *[\r\n#,\]}]")

_Seam = list[tuple[int, int]]
"""The start and end of each line, from the outermost key inwards."""


class Parsed(NamedTuple):
    """What `parse_document` finds in a text."""

    value: Any
    repeats: list[RepeatedKey]
    lines: MemberLines


def parse_in_parts(data: bytes, name: str) -> Parsed:
    """Parse a JSON or YAML text, with exact numbers. Errors start with `name`."""

    def parse_part(seams: tuple[_Seam, _Seam]) -> Parsed | None:
        """Refuse a part with an alias, a merge or a %TAG, since each may depend on another part."""
        text = _text_between(data, *seams)
        with suppress(InputError):
            part = _parse(text, name, max_bytes=0)  # Any alias exceeds this limit.
            return None if "<<" in part.lines.keys or b"%TAG" in text else part
        return None

    jobs = min(processes_allowed.get(), _MOST_PARTS, len(data) // BYTES_WORTH_A_PROCESS)
    if seams := _seams(data, jobs):
        first, *rest = forked_map(parse_part, list(pairwise([[], *seams, []])), jobs)
        if first and all(part and _append(first, part, seam) for part, seam in zip(rest, seams, strict=True)):
            return first
    return _parse(data, name, MAX_BYTES)


def _parse(text: bytes, name: str, max_bytes: int) -> Parsed:
    repeats, lines = list[RepeatedKey](), MemberLines()
    value = parse_document(
        text, name, parse_float=read_number, max_bytes=max_bytes, repeats=repeats, lines=lines
    )
    return Parsed(value, repeats, lines)


def _seams(data: bytes, parts: int) -> list[_Seam]:
    """Return seams that divide the text about evenly, or none if it is better parsed whole."""
    if parts < 2 or not can_fork() or _JSON.match(data) or _ALIAS.search(data):
        return []
    found = (_seam_before(data, len(data) * part // parts) for part in range(1, parts))
    return [seam for _, seam in sorted({seam[-1]: seam for seam in found if seam}.items())]


def _seam_before(data: bytes, offset: int) -> _Seam:
    """Return the lines that enclose an offset, from the outermost, as far as each holds only a key."""
    seam: _Seam = []
    indent = _DEEPEST_INDENT
    # The greedy start makes this a search backwards, for a line with less indentation than the last.
    while indent and (line := re.compile(rb"(?s:.*)\n( {,%d})[^\s#]" % (indent - 1)).match(data, 0, offset)):
        offset, indent = line.start(1), len(line[1])
        seam = [key.span(), *seam] if (key := _ONLY_A_KEY.match(data, offset)) else []
    return [] if indent else seam


def _text_between(data: bytes, first: _Seam, last: _Seam) -> bytes:
    """Return the part between two seams. Blank lines stand for what is left out, so line numbers hold."""
    pieces, done = list[bytes](), 0
    for start, end in first:
        pieces += b"\n" * data.count(b"\n", done, start), data[start:end]
        done = end
    return b"".join([*pieces, data[done : last[-1][1] if last else None]])


def _append(earlier: Parsed, part: Parsed, seam: _Seam) -> bool:
    """Add the next part to the earlier ones. If they do not fit, return False, and leave both unusable."""
    lines, shared = earlier.lines, list(islice(part.lines, len(seam)))
    if not lines or lines.depths[-1] != len(seam):
        return False  # The parser did not take the seam's last line for a key at that depth.
    if shared != [lines[lines.depths.rfind(depth)] for depth in range(1, len(seam) + 1)]:
        return False  # It found other keys above that one.
    keys, repeats = tuple(key for _, key, _ in shared), earlier.repeats + part.repeats
    if any((*repeat.path, repeat.key) == keys[: len(repeat.path) + 1] for repeat in repeats):
        return False  # A key of the seam is written twice.
    before, after = earlier.value, part.value
    for key in keys:
        if before.keys() & after.keys() != {key}:
            return False  # Another key is written on both sides of the cut.
        inner = before[key]
        before |= after
        if inner is not None:  # Before the cut, the seam's last key has no value.
            before[key] = inner
        before, after = inner, after[key]
    earlier.repeats.extend(part.repeats)
    lines.extend(part.lines, len(seam))
    return True
