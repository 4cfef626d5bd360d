"""Masks the values in the paths that a suite keeps, and finds the declared paths that each may stand for."""

import re
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import zip_longest
from urllib.parse import unquote

from wireproof import printed
from wireproof_plugins.builtin.regression.shapes import ID, MASKS, mask
from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Operation
from wireproof_plugins.lib.openapi.paths import VARIABLE
from wireproof_plugins.lib.openapi.routes import Match
from wireproof_plugins.lib.openapi.routing import Miss
from wireproof_plugins.lib.openapi.templates import MANY, UNKEPT, Variable
from wireproof_plugins.lib.subjects.matcher import Matcher

_MASK = re.compile(r"\{(?:word|id)\}")


class PathShapes:
    """Writes paths with a mask for each value, as in `/v1/books/{id}`."""

    def __init__(self, matcher: Matcher) -> None:
        self._router = router = matcher.router
        self._may_print = matcher.contract.vocabulary.may_print
        self._bases = {segment for server in router.servers for segment in server.base}
        self._templates = cache(self._templates_of)
        self._in_base = lru_cache(256)(self._masked_base_segment)
        self.rival_paths = cache(self._find_rival_paths)

    def of(self, origin: str, path: str, found: Match | Miss) -> str:
        """Return the path that a suite keeps for a call."""
        segments = path.split("/")[1:]
        if isinstance(found, Miss) and found.neighbours:  # the method is wrong, and the path has values
            found = self._router.route(found.neighbours[0].method, origin, path) or found
        if isinstance(found, Miss):
            shown = printed(found.segments, self._may_print)
            below = list(map(_unmatched, shown, ["", *segments][-len(shown) :]))
        else:
            layout, values = found[0].layout, found[1]
            below = (
                layout.filled(list(map(_masked_value, layout.variables, values))).removeprefix("/").split("/")
            )
        depth = len(segments) - len(below)
        if below == [""] and segments[-1:] != [""]:  # the server's own URL, with no slash after it
            depth, below = len(segments), []
        return "/".join(("", *map(self._in_base, segments[:depth]), *below))

    def _masked_base_segment(self, segment: str) -> str:
        """Return a segment of the base path as a server declares it, with a mask for a variable."""
        if (text := unquote(segment)) in self._bases:
            return segment
        patterns = sorted(base for base in self._bases if base != "*" and fnmatchcase(text, base))
        return patterns[0].replace("*", ID) if patterns else _masked(segment)

    def _find_rival_paths(self, method: str, origin: str, shape: str) -> tuple[str, ...]:
        """Return the declared paths that the call would match instead, for some value of a masked segment."""
        if not _MASK.search(shape):
            return ()
        segments = shape.split("/")[1:]

        def called(path: str) -> Operation | None:
            found = self._router.route(method, origin, routable_path(path))
            return None if found is None or isinstance(found, Miss) else found[0].operation

        def would_win(parts: list[str]) -> bool:
            guess = "/".join(("", *map(_as_if_matching, segments, parts)))
            return called(guess) is not called(shape)

        rivals = (
            parts
            for parts, end in self._templates(method)
            if _may_match(segments, parts, end) and (end is not None or would_win(parts))
        )
        return tuple(sorted({VARIABLE.sub("{}", "/".join(("", *parts))) for parts in rivals}))

    def _templates_of(self, method: str) -> list[tuple[list[str], int | None]]:
        """Return each path's segments under each server, and the index of the first that spans several."""
        templates = []
        for route in self._router.routes:
            if route.operation.method in (method, ANY_METHOD):
                for base in {server.base for server in self._router.servers}:
                    parts = [*base, *route.layout.slots.removeprefix("/").split("/")]
                    spanning = (at for at, part in enumerate(parts) if f"{{{MANY}}}" in part)
                    templates.append(([VARIABLE.sub("{}", part) for part in parts], next(spanning, None)))
        return templates


def routable_path(shape: str) -> str:
    """Return a concrete path that is routed as the masked one is."""
    return _MASK.sub(UNKEPT, shape)


def _masked_value(variable: Variable, value: str) -> str:
    """Mask a variable's value, but keep the words of a glob such as `docks/*`, which are the contract's."""
    globbed = variable.glob.split("/")
    pairs = zip_longest(value.split("/"), globbed[: value.count("/") + 1])
    return "/".join(
        segment if segment == word and "*" not in word else _masked(segment) for segment, word in pairs
    )


def _masked(segment: str) -> str:
    return segment and mask(unquote(segment))


def _unmatched(shown: str, segment: str) -> str:
    return shown if shown == unquote(segment) and shown not in ("*", ID) else _masked(segment)


def _may_match(segments: list[str], parts: list[str], end: int | None) -> bool:
    """True if the segments match the template's parts for some values of the masks, and not for all."""
    if end is None and len(segments) != len(parts):
        return False
    answers = set(map(_matches, segments, parts[:end]))
    return False not in answers and (None in answers or (end is not None and end < len(parts) - 1))


def _as_if_matching(segment: str, part: str) -> str:
    """Return what a masked segment would be if it matched this part of a template."""
    return segment if _matches(segment, part) else VARIABLE.sub(ID, part).replace("*", ID)


@lru_cache(65_536)
def _matches(segment: str, part: str) -> bool | None:
    """True if a segment matches a part of a template, or `None` if that depends on what is masked."""
    form = VARIABLE.sub("{}", part)
    if form in ("{}", "*"):
        return True
    if not _MASK.search(segment):
        return form != part or "*" in part or unquote(segment) == unquote(part)
    if form == part and segment in MASKS and "*" not in part:
        return None if part and mask(unquote(part)) == segment else False
    return True if _MASK.sub("{}", segment) == form.replace("*", "{}") else None
