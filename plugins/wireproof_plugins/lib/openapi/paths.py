"""Matches request paths against many templates at once, using a tree with one level for each segment."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import quote, unquote

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported

T = TypeVar("T")
VARIABLE = re.compile(r"\{([^{}]*)\}")
_WHOLE = ("", "")
"""The text before and after a variable that fills its whole segment."""
_CHARACTERS_TRIED, _CHARACTERS_A_TRY = 1 << 20, 100
TOO_MANY_DIVISIONS = Unsupported(
    "the path can be divided among its variables in too many ways to try them all", cause="too-many-cuts"
)


class PathIndex(Generic[T]):
    """A node of the tree. The root is the index, and `T` is what is stored for each template."""

    __slots__ = ("_literal", "_mixed", "_spanning", "_spans", "_variable", "ends")

    def __init__(self) -> None:
        self.ends: list[T] = []
        """What is stored for the templates that end at this node."""
        self._literal: dict[str, PathIndex[T]] = {}
        self._mixed: dict[tuple[str, ...], PathIndex[T]] = {}
        """The children for segments such as `{name}.json`, by the text around their variables."""
        self._variable: PathIndex[T] | None = None
        self._spanning: dict[tuple[str, ...], PathIndex[T]] = {}
        """Like `_mixed`, for segments with a variable that may hold slashes."""
        self._spans = False
        """True if the segment that leads to this node has such a variable."""

    def place(self, template: str, multi_segment: Collection[str]) -> tuple[list[T], list[str]]:
        """Add a template. Return the list in which to store its items, and the names of its variables."""
        node, names = self, list[str]()
        for segment in template.removeprefix("/").split("/"):
            texts, variables = _parts_of(segment)
            names += variables
            if not variables:
                node = node._literal.get(texts[0]) or node._literal.setdefault(texts[0], PathIndex())
            elif any(name in multi_segment for name in variables):
                node = _child(node._spanning, texts)
                node._spans = True
            elif texts != _WHOLE:
                node = _child(node._mixed, texts)
            else:
                node._variable = node = node._variable or PathIndex()
        return node.ends, names

    def first(self, path: str) -> tuple[list[T], list[str]]:
        """Quickly return the first of `matches` if it needs no decoding or backtracking, or else nothing."""
        node, values = self, []
        for segment in path.split("/"):
            if (child := node._literal.get(segment)) is None:
                if node._mixed or not segment or (child := node._variable) is None:
                    return [], []
                values.append(segment)
            node = child
        return node.ends, values

    def variable_positions(self, raw: list[str], decoded: list[str]) -> set[int]:
        """Return the positions in an unmatched path at which a template has a variable."""
        node, positions, path = self, set[int](), _Path(raw, decoded)
        for position in range(len(raw)):
            if (step := next(node._steps(path, position, {}), None)) is None:
                break
            node = step.node
            if step.texts:
                positions.add(position)
        return positions

    def is_leaf(self, template: str) -> bool:
        """True if no longer template continues this one, whose variables must not span segments."""
        node: PathIndex[T] | None = self
        for segment in template.removeprefix("/").split("/"):
            texts, _ = _parts_of(segment)
            if node:
                others = node._literal.get(texts[0]) if len(texts) == 1 else node._mixed.get(texts)
                node = node._variable if texts == _WHOLE else others
        return not (node and any(node._children()))

    @staticmethod
    def step(nodes: "list[PathIndex[T]]", segment: str) -> "tuple[list[PathIndex[T]], list[PathIndex[T]]]":
        """Return the nodes that a segment leads to from `nodes`: first as literal text, then as a value."""
        spelt = [child for node in nodes if (child := node._literal.get(segment))]
        filled = [node for node in nodes if node._spans]
        for node in nodes:
            filled += [node._variable] if node._variable else ()
            around = chain(node._mixed.items(), node._spanning.items())
            filled += (child for texts, child in around if segment.startswith(texts[0]))
        return spelt, list(dict.fromkeys(filled))

    def by_word(self) -> "dict[str, list[PathIndex[T]]]":
        """Return the nodes that each literal segment leads to, at any depth."""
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
        """Yield the items of each matching template, with its variables' raw values. Literal text wins."""
        path, spanned = _Path(raw, decoded), dict[PathIndex[T], int]()
        pending: list[tuple[_IndexStep[T], ...]] = [(_IndexStep(self, 0, 0),)]
        visited = set()
        while pending:
            node, _, at, _ = (way := pending.pop())[-1]
            if (node, at) in visited:
                continue
            visited.add((node, at))
            if at < len(raw):
                pending += reversed([(*way, step) for step in node._steps(path, at, spanned)])
            elif node.ends:
                yield node.ends, [value for step in way for value in path.values(step)]

    def _steps(self, path: "_Path", at: int, spanned: "dict[PathIndex[T], int]") -> "Iterator[_IndexStep[T]]":
        """Yield the steps that the path can take from this node, starting at segment `at`.

        For each node behind a variable that spans segments, `spanned` holds the earliest start tried so far.
        A later start cannot reach anything new, so it is skipped.
        """
        if child := self._literal.get(path.decoded[at]):
            yield _IndexStep(child, at, at + 1)
        for texts, child in self._mixed.items():
            if _gaps(texts, path.decoded[at], 0, len(path.decoded[at])):
                yield _IndexStep(child, at, at + 1, texts)
        if self._variable and path.raw[at]:
            yield _IndexStep(self._variable, at, at + 1, _WHOLE)
        for texts, child in self._spanning.items():
            earliest = spanned.get(child, len(path.raw))
            if at < earliest and path.text.startswith(texts[0], path.offsets[at]):
                spanned[child] = at
                for end in range(at + 1, len(path.raw) + 1):
                    if texts == _WHOLE or path.gaps(texts, at, end):
                        yield _IndexStep(child, at, end, texts)


class _IndexStep(NamedTuple, Generic[T]):
    """A move to a node, which consumes the segments from `start` up to `end`."""

    node: PathIndex[T]
    start: int
    end: int
    texts: tuple[str, ...] = ()
    """The text around the step's variables. It is empty for a literal segment."""


class _Path:
    """The segments of a request's path. Values are extracted only after a whole template has matched."""

    def __init__(self, raw: list[str], decoded: list[str]) -> None:
        self.raw, self.decoded = raw, decoded

    @cached_property
    def text(self) -> str:
        return "/".join(self.decoded)

    @cached_property
    def offsets(self) -> list[int]:
        return [0, *accumulate(len(segment) + 1 for segment in self.decoded)]

    def gaps(self, texts: tuple[str, ...], start: int, end: int) -> list[slice]:
        return _gaps(texts, self.text, self.offsets[start], self.offsets[end] - 1)

    def values(self, step: _IndexStep[T]) -> list[str]:
        _, start, end, texts = step
        if texts == _WHOLE:
            return ["/".join(self.raw[start:end])]
        return [_escaped(self.text[gap]) for gap in self.gaps(texts, start, end)] if texts else []


@lru_cache(4096)
def _parts_of(segment: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the decoded text around a segment's variables, and their names."""
    parts = VARIABLE.split(segment)
    return tuple(map(unquote, parts[::2])), tuple(parts[1::2])


def _child(children: dict[tuple[str, ...], PathIndex[T]], texts: tuple[str, ...]) -> PathIndex[T]:
    """Get or add a child, keeping those with the most literal text first."""
    if texts not in children:
        children[texts] = PathIndex()
        for key in sorted(children, key=lambda around: (-len("".join(around)), around)):
            children[key] = children.pop(key)
    return children[texts]


def ambiguous_runs(texts: Sequence[str], spans: Sequence[bool]) -> Iterator[tuple[slice, list[str]]]:
    """Yield each run of variables that can divide its text in several ways, with the text between them.

    Such variables share a segment, or lie between two that may hold slashes according to `spans`.
    """
    start = 0
    for end in range(1, len(spans) + 1):
        if end == len(spans) or ("/" in texts[end] and not (any(spans[:end]) and any(spans[end:]))):
            if end - start > 1:
                yield slice(start, end), [_escaped_segments(text) for text in texts[start + 1 : end]]
            start = end


class _TooManyDivisionsError(Exception):
    """The search for a division has used up its budget."""


def divide_among_variables(
    values: list[str], separators: list[str], admits: Callable[[int, str], bool]
) -> list[str] | Unknown | None:
    """Redivide the values' text so that `admits(index, value)` holds for each, or return `None`."""
    text, budget = "".join(map(str.__add__, values, [*separators, ""])), _CHARACTERS_TRIED

    def spend(characters: int) -> None:
        nonlocal budget
        if (budget := budget - characters) < 0:
            raise _TooManyDivisionsError

    def try_value(index: int, start: int, end: int) -> bool:
        spend(_CHARACTERS_A_TRY + end - start)
        return admits(index, text[start:end])

    @cache
    def divide_from(index: int, start: int) -> list[str] | None:
        if index == len(separators):
            return [text[start:]] if try_value(index, start, len(text)) else None
        separator, end = separators[index], len(text)
        while end > start and (end := text.rfind(separator, start, end + len(separator) - 1)) >= 0:
            spend(1)
            if (rest := divide_from(index + 1, end + len(separator))) and try_value(index, start, end):
                return [text[start:end], *rest]
        return None

    try:
        return divide_from(0, 0)
    except (_TooManyDivisionsError, RecursionError):
        return TOO_MANY_DIVISIONS


def _escaped_segments(text: str) -> str:
    return "/".join(_escaped(unquote(segment)) for segment in text.split("/"))


def _escaped(value: str) -> str:
    return quote(value, safe=",;=", errors="replace")


def _gaps(texts: tuple[str, ...], text: str, start: int, end: int) -> list[slice]:
    """Return the slices of `text[start:end]` that lie between the literal `texts`, or [] if those do not fit.

    No slice is empty, and earlier ones are as long as possible.
    """
    first, *middle, last = texts
    if not (text.startswith(first, start, end) and text.endswith(last, start, end)):
        return []
    start, end, gaps = start + len(first), end - len(last), []
    for between in reversed(middle):
        if end <= start or (found := text.rfind(between, start + 1, end - 1)) < 0:
            return []
        gaps.append(slice(found + len(between), end))
        end = found
    return [slice(start, end), *reversed(gaps)] if start < end else []
