"""An index of path templates: a tree with one level for each segment."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Generic, TypeVar
from urllib.parse import quote, unquote

T = TypeVar("T")
_VARIABLE = re.compile(r"\{([^{}]*)\}")
_MOST_SEGMENTS_SPANNED, _MOST_CUTS_TRIED = 64, 256


class PathIndex(Generic[T]):
    __slots__ = ("_literal", "_mixed", "_rest", "_variable", "ends")

    def __init__(self) -> None:
        self.ends: list[T] = []
        self._literal: dict[str, PathIndex[T]] = {}
        self._mixed: dict[tuple[str, ...], PathIndex[T]] = {}
        """Segments such as `{name}.json`, by the text around their variables."""
        self._variable: PathIndex[T] | None = None
        self._rest: PathIndex[T] | None = None

    def place(self, template: str, multi_segment: Collection[str]) -> tuple[list[T], list[str]]:
        """The list of what ends at a template, to add to, and the names of its variables."""
        node, names = self, []
        for segment in re.split(r"[?#](?![^{]*\})", template)[0].removeprefix("/").split("/"):
            parts = _VARIABLE.split(segment)
            texts, variables = tuple(map(unquote, parts[::2])), parts[1::2]
            names += variables
            if not variables:
                node = node._literal.setdefault(texts[0], PathIndex())
            elif texts != ("", ""):
                node._mixed.setdefault(texts, PathIndex())
                node._mixed = dict(
                    sorted(node._mixed.items(), key=lambda each: (-len("".join(each[0])), each[0]))
                )
                node = node._mixed[texts]
            elif variables[0] in multi_segment:
                node._rest = node = node._rest or PathIndex()
            else:
                node._variable = node = node._variable or PathIndex()
        return node.ends, names

    def first(self, path: str) -> tuple[list[T], list[str]]:
        """The first of `matches`, for a path that needs no decoding and no backtracking; else nothing."""
        node, values = self, []
        for segment in path.split("/"):
            if (child := node._literal.get(segment)) is None:
                if node._mixed or not segment or (child := node._variable) is None:
                    return [], []
                values.append(segment)
            node = child
        return node.ends, values

    def masked(self, raw: list[str], decoded: list[str]) -> list[str]:
        """A path that matches nothing, less the segments that stand where the contract has a variable."""
        node, shown = self, list[str]()
        for at, segment in enumerate(raw):
            if (step := next(node._steps(raw, decoded, at), None)) is None:
                return shown + raw[at:]
            node, _, values = step
            shown.append("{id}" if values else segment)
        return shown

    def matches(self, raw: list[str], decoded: list[str]) -> Iterator[tuple[list[T], list[str]]]:
        """What ends at each matching template, with its variables' raw values; literal text comes first."""
        pending: list[tuple[PathIndex[T], int, list[str]]] = [(self, 0, [])]
        visited = set()
        while pending:
            node, at, values = pending.pop()
            if (id(node), at) in visited:
                continue
            visited.add((id(node), at))
            if at < len(raw):
                pending += reversed(
                    [(child, end, values + new) for child, end, new in node._steps(raw, decoded, at)]
                )
            elif node.ends:
                yield node.ends, values

    def _steps(
        self, raw: list[str], decoded: list[str], at: int
    ) -> Iterator[tuple["PathIndex[T]", int, list[str]]]:
        if child := self._literal.get(decoded[at]):
            yield child, at + 1, []
        for texts, child in self._mixed.items():
            if values := _between(texts, decoded[at]):
                yield child, at + 1, list(map(_escaped, values))
        if self._variable and raw[at]:
            yield self._variable, at + 1, [raw[at]]
        if self._rest:
            for end in (*range(at + 1, min(len(raw), at + _MOST_SEGMENTS_SPANNED)), len(raw)):
                yield self._rest, end, ["/".join(raw[at:end])]


def shared_segments(template: str) -> Iterator[tuple[list[str], list[str]]]:
    """For each segment with several variables: their names, and the text between them as values spell it."""
    for parts in map(_VARIABLE.split, template.split("/")):
        if len(parts) > 3:
            yield parts[1::2], [_escaped(unquote(text)) for text in parts[2:-1:2]]


def divisions(text: str, separators: list[str]) -> Iterator[list[str]]:
    """Each way to cut a text at these separators, in order, into values that are not empty."""
    pending: list[list[str]] = [[text]]
    for _ in range(_MOST_CUTS_TRIED):
        if not pending:
            return
        *values, rest = division = pending.pop()
        if len(values) == len(separators):
            yield division
            continue
        separator = separators[len(values)]
        cuts = (at for at in range(1, len(rest) - len(separator)) if rest.startswith(separator, at))
        pending += (
            [*values, rest[:at], rest[at + len(separator) :]] for at in islice(cuts, _MOST_CUTS_TRIED)
        )


def _escaped(value: str) -> str:
    return quote(value, safe=",;=")


def _between(texts: tuple[str, ...], segment: str) -> list[str]:
    """The values that fill the gaps between `texts`, none of them empty; earlier ones take what they can."""
    first, *middle, last = texts
    if not (segment.startswith(first) and segment.endswith(last)):
        return []
    rest, values = segment[len(first) : max(0, len(segment) - len(last))], []
    for text in reversed(middle):
        if (found := rest.rfind(text, 1, len(rest) - 1)) < 0:
            return []
        values.append(rest[found + len(text) :])
        rest = rest[:found]
    return [rest, *reversed(values)] if rest else []
