"""Finds the path templates that describe a tree of recorded paths, starting from any that are given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self
from urllib.parse import unquote

from wireproof import InputError
from wireproof_plugins.lib.base.english import is_collection, is_prefix, is_route_word, split_suffix
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.path_tree import (
    PathTree,
    is_filename,
    is_stand_in,
    stand_in_for,
    with_stand_ins,
)
from wireproof_plugins.lib.inference.path_variables import Preceding, SiblingSegments, name_variable
from wireproof_plugins.lib.openapi.paths import VARIABLE, PathIndex

_SAYS_PATH = re.compile(r"(?i).*(?:path|filename)")
_MAY_SAY_PATH = re.compile(r"name|key|id|ref|branch")


class RouteTemplate(NamedTuple):
    """A path template, such as `/repos/{owner}`, that was learned or given."""

    path: str = ""
    spanning: frozenset[str] = frozenset()
    """The variables whose values hold slashes."""
    is_guess: bool = False
    """True if one of its variables stands only for unknown words, which may as well be routes."""

    @property
    def variables(self) -> list[str]:
        return VARIABLE.findall(self.path)

    def extended(self, segment: str, *spanning: str) -> Self:
        return self._replace(path=f"{self.path}/{segment}", spanning=self.spanning.union(spanning))

    def filled(self, values: Sequence[str]) -> str:
        rest = iter(values)
        return VARIABLE.sub(lambda _: next(rest), self.path)


class TemplateFinder:
    """Walks a tree of paths, and merges the segments that are values into variables."""

    def __init__(self, names: NameEvidence, whole: PathTree) -> None:
        self._names, self._in_camel_case = names, names.prefers_camel_case
        words = {path[-1] for path, _ in whole.walk() if path and path[-1][:1].isalpha()}
        self._capitals = 3 * sum(word[0].isupper() for word in words) > len(words)

    def templates(self, node: PathTree, above: RouteTemplate) -> Iterator[tuple[RouteTemplate, list[str]]]:
        """Yield the templates at and below `node`, each with its methods. This consumes the tree.

        `above` is the template that leads to `node`.
        """
        if node.calls:
            yield above, sorted(node.calls)
        preceding, parent = _preceding(node, above)
        spanning_values = self._take_spanning_values(node, preceding)
        place = SiblingSegments(node, preceding, parent, self._names, self._capitals)
        values = place.values()
        unknown = set() if self._names.allows_unknown else place.unknown_words() - values
        values |= unknown
        for word in sorted(node.children.keys() - values):
            yield from self.templates(node.children[word], above.extended(word))

        are_files = bool(spanning_values) or any(is_filename(split_suffix(value)[0]) for value in values)
        groups: dict[str, dict[str, PathTree]] = {"": spanning_values} if spanning_values else {}
        for value in sorted(values):
            stem, suffix = split_suffix(value)
            if (
                (are_files and suffix.startswith("."))
                or self._names.is_identifier(value)
                or self._names.is_identifier(suffix[1:])
            ):
                stem, suffix = value, ""
            groups.setdefault(suffix, {})[stem] = node.children[value]
        if not groups:
            return
        everything = {
            stem: child for suffix in sorted(groups, reverse=True) for stem, child in groups[suffix].items()
        }
        name = name_variable(everything, above.path, above.variables, self._names, self._in_camel_case)
        for suffix, members in groups.items():
            merged = PathTree()
            for child in members.values():
                merged.merge(child)
            spanning = [name] if spanning_values and not suffix else []
            below = above.extended(f"{{{name}}}{suffix}", *spanning)
            is_guess = above.is_guess or (not spanning_values and values == unknown)
            yield from self.templates(merged, below._replace(is_guess=is_guess))

    def _take_spanning_values(self, node: PathTree, preceding: Preceding) -> dict[str, PathTree]:
        """Remove and return the values that span several segments, such as `docs/guide.md`."""
        if preceding not in ("collection", "word"):
            return {}
        ends = [word for word, child in node.children.items() if child.calls]
        has_file, has_name = any(map(is_filename, ends)), any(map(self._names.is_identifier, ends))
        spanning_values = {}
        for run, end in reversed(list(node.walk())):
            if len(run) > 1 and (end.calls or end.children) and self._is_one_value(run, has_file, has_name):
                spanning_values["/".join(run)] = end
                _remove_path(node, run)
        return spanning_values

    def _is_one_value(self, run: tuple[str, ...], has_file: bool, has_name: bool) -> bool:
        """True if several segments in a row are one value.

        `has_file` and `has_name` say whether a single segment beside them is a file name or a known id.
        """
        is_file, keys = is_filename(run[-1]), self._names.keys_of("/".join(run))
        if is_collection(run[0]) and not is_file:  # `refs/heads/main` may as well be routes.
            return False
        return (
            any(map(_SAYS_PATH.fullmatch, keys))
            or ((has_name or is_file) and any(map(_MAY_SAY_PATH.fullmatch, keys)))
            or (has_file and is_file and not any(is_stand_in(part) or is_filename(part) for part in run[:-1]))
        )


def _preceding(node: PathTree, above: RouteTemplate) -> tuple[Preceding, str]:
    """Return what precedes the node's children, and the word before them if there is one."""
    segments = above.path.split("/")[1:]
    if all(map(is_prefix, segments)):
        return "start", ""
    if "{" not in (parent := segments[-1]):
        return "collection" if is_collection(parent) else "word", parent
    routes = [word for word in node.children if is_collection(word)]
    is_half = (
        not node.own_calls and 2 * len(routes) < len(node.children) and "{" not in "".join(segments[-2:-1])
    )
    return "half a key" if is_half else "value", ""


def _remove_path(node: PathTree, run: tuple[str, ...]) -> None:
    child = node.children[run[0]]
    if len(run) > 1:
        _remove_path(child, run[1:])
    if len(run) == 1 or not (child.calls or child.children):
        del node.children[run[0]]


_SPANNING = re.compile(r"\{([^{}]*)\+\}")
_WELL_FORMED = re.compile(r"/(?:[^{}?#\s]|\{[\w.-]+\+?\}(?!\{))*")


def parse_template(text: str) -> RouteTemplate:
    """Parse the value of `--template`, in which `{path+}` is a variable whose values hold slashes."""
    if not _WELL_FORMED.fullmatch(text):
        raise InputError(
            f"{text}: not a path template, such as /repos/{{owner}}/{{repo}} or /files/{{path+}}"
        )
    template = RouteTemplate(_SPANNING.sub(r"{\1}", text), frozenset(_SPANNING.findall(text)))
    if len(set(template.variables)) < len(template.variables):
        raise InputError(f"{text}: two variables have one name")
    if not all(f"{{{name}}}" in template.path.split("/") for name in template.spanning):
        raise InputError(f"{text}: a variable with + must be a whole segment")
    return template


class GivenTemplates:
    """The templates from the user or a contract. Each also holds for the paths that continue it.

    So does its beginning: `/{shop}/orders` shows that `/north/prices` is `/{shop}/prices`.
    """

    def __init__(self, templates: Iterable[RouteTemplate]) -> None:
        self._index: PathIndex[RouteTemplate] = PathIndex()
        self._beginnings: PathIndex[RouteTemplate] = PathIndex()
        self._is_empty = True
        for template in sorted(templates, key=lambda template: (template.path, sorted(template.spanning))):
            self._index.place(template.path, template.spanning)[0].append(template)
            self._is_empty = False
            beginning = RouteTemplate()
            for segment in template.path.split("/")[1:-1]:
                if template.spanning.intersection((beginning := beginning.extended(segment)).variables):
                    break
                self._beginnings.place(beginning.path, ())[0].append(beginning)

    def divide(self, raw: list[str], decoded: list[str], method: str) -> tuple[RouteTemplate, list[str]]:
        """Return the longest template that the path starts with, and the rest of the path.

        The rest is the values of the template's variables and then the remaining segments, all with
        stand-ins.
        """
        for end in range(0 if self._is_empty else len(raw), 0, -1):
            for templates, values in self._matches(raw, decoded, end):
                masked = [
                    "/".join(stand_in_for(unquote(part)) for part in value.split("/")) for value in values
                ]
                return templates[0], masked + with_stand_ins(decoded, method)[end:]
        return RouteTemplate(), with_stand_ins(decoded, method)

    def _matches(
        self, raw: list[str], decoded: list[str], end: int
    ) -> Iterator[tuple[list[RouteTemplate], list[str]]]:
        """Yield the templates and then the beginnings that match the path up to `end`, with their values."""
        yield from self._index.matches(raw[:end], decoded[:end])
        for beginnings, values in (
            self._beginnings.matches(raw[:end], decoded[:end]) if any(raw[end:]) else ()
        ):
            if not any(map(_reads_as_a_route, values)):
                yield beginnings, values


def _reads_as_a_route(segment: str) -> bool:
    return not segment.isdecimal() and (
        is_route_word(segment) or is_prefix(segment) or is_collection(segment)
    )


def rejoin_segments(template: RouteTemplate, divided: tuple[str, ...]) -> list[str]:
    """Return the segments of a path that `GivenTemplates.divide` took apart."""
    count = len(VARIABLE.findall(template.path))
    return [*template.filled(divided[:count]).split("/")[1:], *divided[count:]]
