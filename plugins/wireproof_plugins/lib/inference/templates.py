"""Finds the path templates that describe a tree of recorded paths."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self
from urllib.parse import unquote

from wireproof import InputError
from wireproof_plugins.lib.base.english import is_collection, is_prefix, split_suffix
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.path_tree import PathTree, is_filename, is_stand_in, spell, spell_segment
from wireproof_plugins.lib.inference.path_variables import Preceding, SiblingSegments, name_variable
from wireproof_plugins.lib.openapi.paths import VARIABLE, PathIndex

_SAYS_PATH = re.compile(r"(?i).*(?:path|filename)")
_MAY_SAY_PATH = re.compile(r"name|key|id|ref|branch")


class RouteTemplate(NamedTuple):
    path: str = ""
    spanning: frozenset[str] = frozenset()
    """The variables whose values hold slashes."""
    is_guess: bool = False
    """One of its variables stands only for unknown words, which may as well be routes."""

    @property
    def variables(self) -> list[str]:
        return VARIABLE.findall(self.path)

    def extended(self, segment: str, *spanning: str) -> Self:
        return self._replace(path=f"{self.path}/{segment}", spanning=self.spanning.union(spanning))

    def filled(self, values: Sequence[str]) -> str:
        rest = iter(values)
        return VARIABLE.sub(lambda _: next(rest), self.path)


class TemplateFinder:
    def __init__(self, names: NameEvidence, whole: PathTree) -> None:
        self._names, self._in_camel_case = names, names.prefers_camel_case
        words = {path[-1] for path, _ in whole.walk() if path and path[-1][:1].isalpha()}
        self._capitals = 3 * sum(word[0].isupper() for word in words) > len(words)

    def templates(self, node: PathTree, above: RouteTemplate) -> Iterator[tuple[RouteTemplate, list[str]]]:
        """Those at and under `node`, which stands at `above`, each with its methods. Uses the tree up."""
        if node.calls:
            yield above, sorted(node.calls)
        after, parent = _context(node, above)
        runs = self._take_runs(node, after)
        place = SiblingSegments(node, after, parent, self._names, self._capitals)
        values = place.values()
        doubtful = set() if self._names.allows_unknown else place.unknown_words() - values
        values |= doubtful
        for word in sorted(node.children.keys() - values):
            yield from self.templates(node.children[word], above.extended(word))

        are_files = bool(runs) or any(is_filename(split_suffix(value)[0]) for value in values)
        groups: dict[str, dict[str, PathTree]] = {"": runs} if runs else {}
        for value in sorted(values):
            stem, suffix = split_suffix(value)
            if (
                (are_files and suffix.startswith("."))
                or self._names.has(value)
                or self._names.has(suffix[1:])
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
            spanning = [name] if runs and not suffix else []
            below = above.extended(f"{{{name}}}{suffix}", *spanning)
            is_guess = above.is_guess or (not runs and values == doubtful)
            yield from self.templates(merged, below._replace(is_guess=is_guess))

    def _take_runs(self, node: PathTree, after: Preceding) -> dict[str, PathTree]:
        """Cuts out the values that span several segments, such as `docs/guide.md`."""
        if after not in ("collection", "word"):
            return {}
        ends = [word for word, child in node.children.items() if child.calls]
        has_file, has_name = any(map(is_filename, ends)), any(map(self._names.has, ends))
        runs = {}
        for run, end in reversed(list(node.walk())):
            if len(run) > 1 and (end.calls or end.children) and self._is_one_value(run, has_file, has_name):
                runs["/".join(run)] = end
                _cut(node, run)
        return runs

    def _is_one_value(self, run: tuple[str, ...], has_file: bool, has_name: bool) -> bool:
        """`has_file` and `has_name` tell of the values of one segment beside it."""
        is_file, keys = is_filename(run[-1]), self._names.keys_of("/".join(run))
        if is_collection(run[0]) and not is_file:  # `refs/heads/main` also spells routes
            return False
        return (
            any(map(_SAYS_PATH.fullmatch, keys))
            or ((has_name or is_file) and any(map(_MAY_SAY_PATH.fullmatch, keys)))
            or (has_file and is_file and not any(is_stand_in(each) or is_filename(each) for each in run[:-1]))
        )


def _context(node: PathTree, above: RouteTemplate) -> tuple[Preceding, str]:
    segments = above.path.split("/")[1:]
    if all(map(is_prefix, segments)):
        return "start", ""
    if "{" not in (parent := segments[-1]):
        return "collection" if is_collection(parent) else "word", parent
    routes = [word for word in node.children if is_collection(word)]
    is_half = not node.ending and 2 * len(routes) < len(node.children) and "{" not in "".join(segments[-2:-1])
    return "half a key" if is_half else "value", ""


def _cut(node: PathTree, run: tuple[str, ...]) -> None:
    child = node.children[run[0]]
    if len(run) > 1:
        _cut(child, run[1:])
    if len(run) == 1 or not (child.calls or child.children):
        del node.children[run[0]]


_SPANNING = re.compile(r"\{([^{}]*)\+\}")
_WELL_FORMED = re.compile(r"/(?:[^{}?#\s]|\{[\w.-]+\+?\}(?!\{))*")


def stated_template(text: str) -> RouteTemplate:
    """From a user, who writes `{path+}` for a variable whose values hold slashes."""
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
    def __init__(self, templates: Iterable[RouteTemplate]) -> None:
        self._index: PathIndex[RouteTemplate] = PathIndex()
        self._is_empty = True
        for template in sorted(templates, key=lambda each: (each.path, sorted(each.spanning))):
            self._index.place(template.path, template.spanning)[0].append(template)
            self._is_empty = False

    def divide(self, raw: list[str], decoded: list[str], method: str) -> tuple[RouteTemplate, list[str]]:
        """The longest template that the path starts with; then its values and the other segments, spelled."""
        for end in range(0 if self._is_empty else len(raw), 0, -1):
            for templates, values in self._index.matches(raw[:end], decoded[:end]):
                spelled = [
                    "/".join(spell_segment(unquote(part)) for part in each.split("/")) for each in values
                ]
                return templates[0], spelled + spell(decoded, method)[end:]
        return RouteTemplate(), spell(decoded, method)


def restored(template: RouteTemplate, divided: tuple[str, ...]) -> list[str]:
    """The segments of a path that `divide` took apart."""
    count = len(VARIABLE.findall(template.path))
    return [*template.filled(divided[:count]).split("/")[1:], *divided[count:]]
