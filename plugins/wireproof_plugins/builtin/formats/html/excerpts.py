"""The lines of a contract around a site.

A stored report may name any file, and a contract may have changed since. So a file is quoted only if
it is no capture, and still has the site's pointer on the site's line.
"""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from textwrap import dedent
from typing import Any, NamedTuple

from wireproof import InputError, Site, parse_document, read_text
from wireproof_plugins.lib.base.lines import lines_of
from wireproof_plugins.lib.base.pointers import steps_of

_BEFORE, _AFTER, _WIDTH, _MINIFIED = 3, 5, 120, 400


class Line(NamedTuple):
    number: str
    """Empty in an outline of minified text."""
    text: str
    is_site: bool = False


def excerpts(sites: Collection[Site], captures: Collection[str]) -> dict[Site, list[Line]]:
    found: dict[Site, list[Line]] = {}
    for name in {site.file for site in sites} - set(captures):
        try:
            if Path(name).is_file():  # a pipe has been read already
                found |= _excerpts_of(name, [site for site in sites if site.file == name])
        except (InputError, OSError):
            continue
    return found


def _excerpts_of(name: str, sites: list[Site]) -> dict[Site, list[Line]]:
    text = read_text(Path(name))
    document = parse_document(text, name)
    if not isinstance(document, dict) or "log" in document:  # a HAR, whatever its name
        return {}
    numbers, lines = (
        lines_of(text.encode(errors="replace"), {site.pointer for site in sites}),
        re.split(r"\r\n?|\n", text.rstrip()),
    )
    found = {}
    for site in (site for site in sites if site.pointer):
        *path, key = steps_of(site.pointer)
        siblings = _children(document)
        for step in path:
            siblings = _children(siblings.get(step))
        if key in siblings and site.line == (number := numbers[site.pointer]) and number <= len(lines):
            is_minified = len(lines) == 1 or len(lines[number - 1]) > _MINIFIED
            found[site] = list(_outline(siblings, key)) if is_minified else _around(lines, number)
    return found


def _around(lines: list[str], number: int) -> list[Line]:
    first = max(number - _BEFORE, 1)
    window = (line[:_MINIFIED].expandtabs(2) for line in lines[first - 1 : number + _AFTER])
    texts = dedent("\n".join(window)).split("\n")
    return [Line(str(at), _cut(text), at == number) for at, text in enumerate(texts, first)]


def _outline(siblings: dict[str, Any], key: str) -> Iterator[Line]:
    """The site, opened by one level, among its neighbours."""
    index = list(siblings).index(key)
    for name, value in islice(siblings.items(), max(index - _BEFORE, 0), index + _BEFORE):
        if name != key or not (children := _children(value)):
            yield Line("", _cut(f"{name}: {_brief(value)}"), name == key)
            continue
        yield Line("", _cut(f"{name}:"), True)
        for label, child in islice(children.items(), _AFTER):
            yield Line("", _cut(f"  {'-' if isinstance(value, list) else label + ':'} {_brief(child)}"))
        if len(children) > _AFTER:
            yield Line("", "  …")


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


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"
