"""What a path that matches no template comes close to."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from wireproof_plugins.lib.base.english import words_of
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.openapi.templates import MANY, ONE, PathLayout, written_schema

_WORDS_FOR_A_PATH = frozenset(
    ("path", "filepath", "file", "filename", "dir", "directory", "folder", "prefix", "ref", "branch")
)
_ONCE_NAMED_A_PATH = re.compile(r"(?i:path|file|filename|dir|directory|folder|prefix|ref|branch)$|^(?i:key)$")
_NAMES_AN_ID = re.compile(r"(?:^|[-_.])(?i:id|uuid|guid)$|(?:Id|ID|Uuid|Guid)$")


class NearMiss(NamedTuple):
    values: frozenset[int]
    """The positions of the segments that stand where a declared path has a variable."""
    routes: frozenset[int] = frozenset()
    """The positions of those that a declared path spells out."""
    route: Route | None = None
    """Of the path that is plainly meant; of the request's method, if it has that."""
    slashed: str | None = None
    """The variable of that path whose value holds the slashes."""
    former_path: str | None = None
    """The path under which 0.2.0 gathered the call, as it did for any last variable."""

    @property
    def slashed_path(self) -> str | None:
        """As `/files/{path}/...`. No value shows in it, not even by its number of segments."""
        if not (self.route and self.slashed):
            return None
        names = self.route.variables
        return self.route.layout.filled([f"{{{name}}}{'/...' * (name == self.slashed)}" for name in names])


class NearMisses:
    """Its indexes are built for the first path that needs them."""

    def __init__(self, routes: Sequence[Route], index: PathIndex[Route]) -> None:
        self._routes, self._index = routes, index

    def of(self, method: str, server: Server, decoded: list[str]) -> NearMiss:
        def best(routes: list[Route]) -> Route | None:
            served = (route for route in routes if server in route.servers)
            return min(served, key=lambda route: route.operation.method != method, default=None)

        former_path = None
        for routes, slots in self._widened.matches(decoded, decoded):
            if (route := best(routes)) and (names := _slashed(route, slots)):
                spelt = {segment for text in route.layout.texts for segment in text.split("/")}
                values = frozenset(at for at, segment in enumerate(decoded) if segment not in spelt)
                found = NearMiss(values, route=route, slashed=names[0])
                former_path = former_path or found.slashed_path
                if all(map(_names_a_path, names)):
                    return found._replace(former_path=former_path)
        folded = [_folded(segment) for segment in decoded]
        tidy = _without_dots(folded)
        route = next(filter(None, (best(routes) for routes, _ in self._folded.matches(tidy, tidy))), None)
        return NearMiss(*self._positions(folded), route, former_path=former_path)

    def _positions(self, folded: list[str]) -> tuple[frozenset[int], frozenset[int]]:
        """Those of values, and those of routes.

        It walks all templates at once. Where it is lost, it goes on from any template that has the word.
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
        index: PathIndex[Route] = PathIndex()
        for route in self._routes:
            slots = "/".join(filter(None, route.layout.slots.lower().split("/")))
            index.place(slots, [MANY])[0].append(route)
        return index

    @cached_property
    def _widened(self) -> PathIndex[Route]:
        """The templates in which a variable may have been meant to hold slashes, as if it did."""
        index: PathIndex[Route] = PathIndex()
        for route in self._routes:
            if route.layout.is_plain and (layout := self._wider(route)) != route.layout:
                index.place(layout.slots, [MANY])[0].append(route._replace(layout=layout))
        return index

    def _wider(self, route: Route) -> PathLayout:
        """It widens more than those named like paths, so that the ids which 0.2.0 gave can be found."""
        texts, variables = route.layout.texts, list(route.layout.variables)
        for at, (name, *_) in enumerate(variables):
            if not (texts[at].endswith("/") and f"{texts[at + 1]}/".startswith("/")):
                continue
            is_last = at == len(variables) - 1 and not texts[-1] and not _NAMES_AN_ID.search(name)
            is_likely = _ONCE_NAMED_A_PATH.search(name) or (
                is_last and self._index.is_leaf(route.layout.slots)
            )
            if is_likely and _is_any_text(route, name):
                variables[at] = variables[at]._replace(glob=MANY)
        return route.layout._replace(variables=tuple(variables))


def _is_any_text(route: Route, name: str) -> bool:
    if (parameter := route.operation.path_parameters.get(name)) is None:
        return False
    schema = written_schema(parameter)
    is_narrowed = any(schema.get(key) for key in ("enum", "const", "pattern"))
    is_text = schema.get("type") in (None, "string") and schema.get("format") in (None, "path")
    return is_text and not is_narrowed


def _slashed(route: Route, slots: list[str]) -> list[str]:
    """The variables whose values hold slashes. One at either end is a slip, and no part of the value."""
    pairs = zip(route.layout.variables, slots, strict=True)
    return [variable.name for variable, value in pairs if variable.glob != ONE and "/" in value.strip("/")]


def _names_a_path(variable: str) -> bool:
    return variable.lower() == "key" or not _WORDS_FOR_A_PATH.isdisjoint(words_of(variable)[-1:])


def _folded(segment: str) -> str:
    return segment.partition(";")[0].lower() or segment


def _without_dots(segments: list[str]) -> list[str]:
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment not in ("", "."):
            kept.append(segment)
    return kept or [""]
