"""An index of path templates: a tree with one level for each segment."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Generic, TypeVar
from urllib.parse import quote, unquote

T = TypeVar("T")
VARIABLE = re.compile(r"\{([^{}]*)\}")
_ENDS_TRIED = 64
"""For a value that spans segments: the nearest ends, and as many before the end of the path."""
_MOST_CUTS_TRIED = 256


class PathIndex(Generic[T]):
    __slots__ = ("_literal", "_mixed", "_spanning", "_spans", "_variable", "ends")

    def __init__(self) -> None:
        self.ends: list[T] = []
        self._literal: dict[str, PathIndex[T]] = {}
        self._mixed: dict[tuple[str, ...], PathIndex[T]] = {}
        """Segments such as `{name}.json`, by the text around their variables."""
        self._variable: PathIndex[T] | None = None
        self._spanning: dict[tuple[str, ...], PathIndex[T]] = {}
        """As `_mixed`, where a variable may hold slashes."""
        self._spans = False
        """Such a variable leads here."""

    def place(self, template: str, multi_segment: Collection[str]) -> tuple[list[T], list[str]]:
        """The list of what ends at a template, to add to, and the names of its variables."""
        node, names = self, list[str]()
        for segment in template.removeprefix("/").split("/"):
            texts, variables = _parts_of(segment)
            names += variables
            if not variables:
                node = node._literal.get(texts[0]) or node._literal.setdefault(texts[0], PathIndex())
            elif any(name in multi_segment for name in variables):
                node = _child(node._spanning, texts)
                node._spans = True
            elif texts != ("", ""):
                node = _child(node._mixed, texts)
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

    def is_leaf(self, template: str) -> bool:
        """Whether no other template goes on from this one, which has no variable that spans segments."""
        node: PathIndex[T] | None = self
        for segment in template.removeprefix("/").split("/"):
            texts, _ = _parts_of(segment)
            if node:
                others = node._literal.get(texts[0]) if len(texts) == 1 else node._mixed.get(texts)
                node = node._variable if texts == ("", "") else others
        return not (node and any(node._children()))

    @staticmethod
    def step(nodes: "list[PathIndex[T]]", segment: str) -> "tuple[list[PathIndex[T]], list[PathIndex[T]]]":
        """Where a segment leads from these nodes if a template spells it out, and if it is a value."""
        spelt = [child for node in nodes if (child := node._literal.get(segment))]
        filled = [node for node in nodes if node._spans]
        for node in nodes:
            filled += [node._variable] if node._variable else ()
            around = chain(node._mixed.items(), node._spanning.items())
            filled += (child for texts, child in around if segment.startswith(texts[0]))
        return spelt, list(dict.fromkeys(filled))

    def by_word(self) -> "dict[str, list[PathIndex[T]]]":
        """The nodes that each literal segment leads to, at any depth."""
        found: dict[str, list[PathIndex[T]]] = {}
        pending = [self]
        while pending:
            node = pending.pop()
            for word, child in node._literal.items():
                found.setdefault(word, []).append(child)
            pending += node._children()
        return found

    def _children(self) -> "Iterator[PathIndex[T]]":
        yield from chain(self._literal.values(), self._mixed.values(), self._spanning.values())
        yield from [self._variable] if self._variable else ()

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
        for texts, child in self._spanning.items():
            ends = range(at + 1, len(raw) + 1)
            for end in dict.fromkeys((*ends[:_ENDS_TRIED], *ends[-_ENDS_TRIED:])):
                if texts == ("", ""):
                    yield child, end, ["/".join(raw[at:end])]
                elif values := _between(texts, "/".join(decoded[at:end])):
                    yield child, end, list(map(_escaped, values))


@lru_cache(4096)
def _parts_of(segment: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The decoded text around a segment's variables, and their names."""
    parts = VARIABLE.split(segment)
    return tuple(map(unquote, parts[::2])), tuple(parts[1::2])


def _child(children: dict[tuple[str, ...], PathIndex[T]], texts: tuple[str, ...]) -> PathIndex[T]:
    """Those with the most literal text are kept first."""
    if texts not in children:
        children[texts] = PathIndex()
        for key in sorted(children, key=lambda each: (-len("".join(each)), each)):
            children[key] = children.pop(key)
    return children[texts]


def shared_segments(texts: Sequence[str], names: Sequence[str]) -> Iterator[tuple[list[str], list[str]]]:
    """For each segment with several variables: their names, and the text between them as values spell it."""
    start = 0
    for end in range(1, len(names) + 1):
        if end == len(names) or "/" in texts[end]:
            if end - start > 1:
                yield list(names[start:end]), [_escaped(unquote(text)) for text in texts[start + 1 : end]]
            start = end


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
    return quote(value, safe=",;=", errors="replace")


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
