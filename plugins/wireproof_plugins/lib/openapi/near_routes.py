"""Finds the declared path that an unmatched request probably meant.

The result gives a hint in the finding, and tells which segments of the request are values to be masked.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from wireproof_plugins.lib.base.english import words_of
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.openapi.templates import MANY, ONE, PathLayout, written_schema

_WORDS_FOR_A_PATH = frozenset(
    ("path", "filepath", "file", "filename", "dir", "directory", "folder", "prefix", "ref", "branch")
)


class NearRoute(NamedTuple):
    """How an unmatched path relates to the declared ones."""

    values: frozenset[int]
    """The positions of the segments that stand where a declared path has a variable."""
    routes: frozenset[int] = frozenset()
    """The positions of the segments that a declared path spells out."""
    route: Route | None = None
    """The route that is clearly meant, preferably one with the request's method."""
    slashed: str | None = None
    """The variable of that route whose value holds unexpected slashes."""
    former_path: str | None = None
    """The path under which 0.2.0 reported the request, which its finding ids depend on."""
    in_case: bool = False
    """True if the path differs from the route's only in case."""

    @property
    def slashed_path(self) -> str | None:
        """The path in the form `/files/{path}/...`, which hides even how many segments the value has."""
        if not (self.route and self.slashed):
            return None
        names = self.route.variables
        return self.route.layout.filled([f"{{{name}}}{'/...' * (name == self.slashed)}" for name in names])


class NearRouteFinder:
    """Finds the route that an unmatched path is nearest to. Its indexes are built on first use."""

    def __init__(self, routes: Sequence[Route], index: PathIndex[Route]) -> None:
        self._routes, self._index = routes, index

    def of(self, method: str, server: Server, decoded: list[str]) -> NearRoute:
        """Try the path with slashes allowed in variables, and then ignoring case, dots and extra slashes."""

        def best(routes: list[Route]) -> Route | None:
            served = (route for route in routes if server in route.servers)
            return min(served, key=lambda route: route.operation.method != method, default=None)

        former_path = None
        for routes, slots in self._widened.matches(decoded, decoded):
            if (route := best(routes)) and (names := _variables_with_slashes(route, slots)):
                spelt = {segment for text in route.layout.texts for segment in text.split("/")}
                values = frozenset(at for at, segment in enumerate(decoded) if segment not in spelt)
                found = NearRoute(values, route=route, slashed=names[0])
                former_path = former_path or found.slashed_path
                if all(map(_names_a_path, names)):
                    return found._replace(former_path=former_path)
        folded = [_folded(segment) for segment in decoded]
        tidy = _without_dots(folded)
        route = next(filter(None, (best(routes) for routes, _ in self._folded.matches(tidy, tidy))), None)
        is_tidy = tidy == [segment.lower() for segment in decoded]
        in_case = bool(route and is_tidy and all(route.layout.slots.split("/")[1:]))
        return NearRoute(*self._positions(folded), route, former_path=former_path, in_case=in_case)

    def _positions(self, folded: list[str]) -> tuple[frozenset[int], frozenset[int]]:
        """Return the positions of the segments that are values, and of those that are literal text.

        It walks all templates at once. When none matches, it resumes at any template that has the segment.
        """
        trail, values, routes = [[self._folded]], set(), set()
        for at, segment in enumerate(folded):
            if segment == "..":
                del trail[max(1, len(trail) - 1) :]
            elif segment not in ("", "."):
                spelt, filled = self._folded.step(trail[-1], segment)
                if spelt:
                    routes.add(at)
                elif filled:
                    values.add(at)
                trail.append(spelt + filled or self._by_word.get(segment, []))
        return frozenset(values), frozenset(routes)

    @cached_property
    def _by_word(self) -> dict[str, list[PathIndex[Route]]]:
        return self._folded.by_word()

    @cached_property
    def _folded(self) -> PathIndex[Route]:
        """The templates in lower case, without empty segments."""
        index: PathIndex[Route] = PathIndex()
        for route in self._routes:
            slots = "/".join(filter(None, route.layout.slots.lower().split("/")))
            index.place(slots, [MANY])[0].append(route)
        return index

    @cached_property
    def _widened(self) -> PathIndex[Route]:
        """The templates with a variable that may be meant to hold slashes, indexed as if it did."""
        index: PathIndex[Route] = PathIndex()
        for route in self._routes:
            if route.layout.is_plain and (layout := self._widen(route)):
                index.place(layout.slots, [MANY])[0].append(route._replace(layout=layout))
        return index

    def _widen(self, route: Route) -> PathLayout | None:
        """Let the likely variables hold slashes, if there are any.

        That covers more than the variables named like paths, so that the ids which 0.2.0 gave can be found.
        """
        texts, variables = route.layout.texts, list(route.layout.variables)
        for at, name in enumerate(route.variables):
            is_last = at == len(variables) - 1 and not texts[-1] and not _names_an_id(name)
            is_likely = _named_a_path_in_0_2(name) or (is_last and self._index.is_leaf(route.layout.slots))
            if (
                is_likely
                and texts[at].endswith("/")
                and f"{texts[at + 1]}/".startswith("/")
                and _is_any_text(route, name)
            ):
                variables[at] = variables[at]._replace(glob=MANY)
        is_same = tuple(variables) == route.layout.variables
        return None if is_same else PathLayout.of(texts, tuple(variables), is_standby=route.layout.is_standby)


def _is_any_text(route: Route, name: str) -> bool:
    """True if the path parameter is a string with no enum, pattern or format that narrows it."""
    if (parameter := route.operation.path_parameters.get(name)) is None:
        return False
    schema = written_schema(parameter)
    is_narrowed = any(schema.get(key) for key in ("enum", "const", "pattern"))
    is_text = schema.get("type") in (None, "string") and schema.get("format") in (None, "path")
    return is_text and not is_narrowed


def _variables_with_slashes(route: Route, slots: list[str]) -> list[str]:
    """Return the variables whose values hold slashes, not counting a stray slash at either end."""
    pairs = zip(route.layout.variables, slots, strict=True)
    return [variable.name for variable, value in pairs if variable.glob != ONE and "/" in value.strip("/")]


@lru_cache(1024)
def _names_an_id(variable: str) -> bool:
    return bool(re.search(r"(?:^|[-_.])(?i:id|uuid|guid)$|(?:Id|ID|Uuid|Guid)$", variable))


@lru_cache(1024)
def _named_a_path_in_0_2(variable: str) -> bool:
    endings = "path|file|filename|dir|directory|folder|prefix|ref|branch|^key"
    return bool(re.search(f"(?:{endings})$", variable, re.IGNORECASE))


def _names_a_path(variable: str) -> bool:
    return variable.lower() == "key" or not _WORDS_FOR_A_PATH.isdisjoint(words_of(variable)[-1:])


def _folded(segment: str) -> str:
    """Return a segment in lower case, without any `;` parameters."""
    return segment.partition(";")[0].lower() or segment


def _without_dots(segments: list[str]) -> list[str]:
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment not in ("", "."):
            kept.append(segment)
    return kept or [""]
