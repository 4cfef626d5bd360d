"""Quotes the lines of a contract around the place of a finding, for the HTML report.

A stored report may name any file, and a contract may have changed since. So a file is quoted only if it is no
capture, and still has the site's pointer on the site's line.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from textwrap import dedent
from typing import Any, NamedTuple

from wireproof import InputError, Site, parse_document, read_text
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.positions import lines_of
from wireproof_plugins.lib.base.text import shortened

_BEFORE, _AFTER, _WIDTH, _MINIFIED = 3, 5, 120, 400


class Quote(NamedTuple):
    """A request for the excerpt around one site."""

    site: Site
    member: str = ""
    """If the site is a list that holds this text, such as a name in `required`, the excerpt shows it."""


class ExcerptLine(NamedTuple):
    number: str
    """The line number. It is empty in an outline of minified text, and where lines are left out."""
    text: str
    is_site: bool = False


def excerpts(
    quotes: Collection[Quote], captures: Collection[str], read_revision: Callable[[str], bytes] | None = None
) -> dict[Quote, list[ExcerptLine]]:
    found: dict[Quote, list[ExcerptLine]] = {}
    for name in {quote.site.file for quote in quotes} - set(captures):
        own = [quote for quote in quotes if quote.site.file == name]
        try:
            if Path(name).is_file():  # a pipe has been read already
                found |= _excerpts_of(name, read_text(Path(name)), own)
            elif read_revision and not Path(name).exists():
                found |= _excerpts_of(name, read_revision(name).decode(errors="replace"), own)
        except (InputError, OSError):
            continue
    return found


def _excerpts_of(name: str, text: str, quotes: list[Quote]) -> dict[Quote, list[ExcerptLine]]:
    document = parse_document(text, name)
    if not isinstance(document, dict) or "log" in document:  # a HAR, whatever its name
        return {}
    places = {quote: place for quote in quotes if (place := _place(document, quote))}
    pointers = {pointer for quote, place in places.items() for pointer in (quote.site.pointer, place.marked)}
    numbers, lines = lines_of(text.encode(errors="replace"), pointers), re.split(r"\r\n?|\n", text.rstrip())
    found = {}
    for quote, place in places.items():
        number, marked = numbers[quote.site.pointer], numbers[place.marked]
        if quote.site.line == number and marked <= len(lines):
            line = lines[marked - 1]
            is_minified = len(lines) == 1 or len(line) > _MINIFIED
            may_cut_member = place.position is not None and len(line.strip()) > _WIDTH // 2
            found[quote] = list(
                _outline(place) if is_minified or may_cut_member else _around(lines, number, marked)
            )
    return found


class _Position(NamedTuple):
    """Where a quote's site stands in the parsed document."""

    siblings: dict[str, Any]
    key: str
    position: int | None
    """The index of the member in the site's list."""
    marked: str
    """The pointer of the member, or else that of the site."""


def _place(document: dict[str, Any], quote: Quote) -> _Position | None:
    if not (pointer := quote.site.pointer):
        return None
    *path, key = steps_of(pointer)
    siblings = document
    for step in path:
        siblings = _children(siblings.get(step))
    if key not in siblings:
        return None
    if quote.member and isinstance(siblings[key], list) and quote.member in siblings[key]:
        index = siblings[key].index(quote.member)
        return _Position(siblings, key, index, f"{pointer}/{index}")
    return _Position(siblings, key, None, pointer)


def _around(lines: list[str], site: int, marked: int) -> Iterator[ExcerptLine]:
    """Yield the lines around the marked one, headed by the site's own line if that is further up."""
    numbers = list(range(max(marked - _BEFORE, 1), min(marked + _AFTER, len(lines)) + 1))
    if site < numbers[0]:
        numbers[0] = site
    window = (lines[number - 1][:_MINIFIED].expandtabs(2) for number in numbers)
    for number, text in zip(numbers, dedent("\n".join(window)).split("\n"), strict=True):
        yield ExcerptLine(str(number), _shorten(text), number == marked)
        if number < marked and number + 1 not in numbers:
            yield ExcerptLine("", "…")


def _outline(place: _Position) -> Iterator[ExcerptLine]:
    """Yield an outline of minified text: the site, opened by one level, among its neighbours."""
    at = list(place.siblings).index(place.key)
    for name, value in islice(place.siblings.items(), max(at - _BEFORE, 0), at + _BEFORE):
        if name != place.key or not (children := _children(value)):
            yield ExcerptLine("", _shorten(f"{name}: {_brief(value)}"), name == place.key)
            continue
        yield ExcerptLine("", _shorten(f"{name}:"), place.position is None)
        if first := max((place.position or 0) - _AFTER // 2, 0):
            yield ExcerptLine("", "  …")
        for label, child in islice(children.items(), first, first + _AFTER):
            text = f"  {'-' if isinstance(value, list) else label + ':'} {_brief(child)}"
            yield ExcerptLine("", _shorten(text), place.position is not None and label == str(place.position))
        if len(children) > first + _AFTER:
            yield ExcerptLine("", "  …")


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(islice(value, _WIDTH))}}}"
    if isinstance(value, list):
        return f"[{', '.join('…' if _children(item) else _brief(item) for item in value[:_WIDTH])}]"
    return json.dumps(value, ensure_ascii=False)


def _shorten(text: str) -> str:
    return shortened(text, _WIDTH)
