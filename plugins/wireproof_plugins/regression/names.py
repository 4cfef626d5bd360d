"""What a suite writes in place of a name that it may not keep."""

import re
from collections.abc import Container, Iterable
from fnmatch import fnmatchcase
from functools import cache
from urllib.parse import unquote

from wireproof_plugins.openapi.contract import ANY_METHOD, Contract
from wireproof_plugins.openapi.routing import Match, Miss, Router
from wireproof_plugins.traffic.names import is_ordinary

WORD, ID = "{word}", "{id}"
"""Some text that reads as words, and some that does not."""
MASKS = (ID, WORD)

_VARIABLE = re.compile(r"\{[^{}]*\}")
_MASK = re.compile(r"\{(?:word|id)\}")


def mask(name: str) -> str:
    return WORD if is_ordinary(name) else ID


def kept_name(name: str, declared: Container[str]) -> str:
    return name if is_ordinary(name) or (name in declared and name not in MASKS) else ID


def may_be_masked(name: str, kept: Container[str]) -> bool:
    """Whether a name that is missing from `kept` may stand behind one of its masks."""
    return name not in kept and mask(name) in kept


class PathShapes:
    """Paths with a mask for each value, as in `/v1/books/{id}`."""

    def __init__(self, contract: Contract, router: Router) -> None:
        self._contract, self._router = contract, router
        self._bases = {segment for server in router.servers for segment in server.base}
        self.rivals = cache(self._rivals)

    def of(self, origin: str, path: str, found: Match | Miss) -> str:
        segments = path.split("/")[1:]
        if isinstance(found, Miss) and found.neighbours:  # the method is wrong, and the path has values
            found = self._router.route(found.neighbours[0].method, origin, path) or found
        if isinstance(found, Miss):
            below = [_unmatched(segment) for segment in found.path.split("/")[1:]]
        else:
            values = iter(found[1])
            below = _VARIABLE.sub(lambda _: _masked(next(values)), _route(found[0].operation.path)).split("/")
        depth = len(segments) - len(below)
        if below == [""] and segments[-1:] != [""]:  # the server's own URL, with no slash after it
            depth, below = len(segments), []
        return "/".join(("", *map(self._in_base, segments[:depth]), *below))

    def _in_base(self, segment: str) -> str:
        """As a server writes it, with a mask for a variable."""
        if (text := unquote(segment)) in self._bases:
            return segment
        patterns = sorted(each for each in self._bases if each != "*" and fnmatchcase(text, each))
        return patterns[0].replace("*", ID) if patterns else _masked(segment)

    def _rivals(self, method: str, shape: str) -> tuple[str, ...]:
        """The paths that a call reaches only if a masked segment is one of their own."""
        if not _MASK.search(shape):
            return ()
        segments, rivals = shape.split("/")[1:], set()
        for operation in self._contract.operations:
            if operation.method in (method, ANY_METHOD):
                template = _route(operation.path).split("/")
                spanning = {f"{{{name}}}" for name in operation.multi_segment_names()}
                for base in {server.base for server in self._router.servers}:
                    if _may_match(segments, parts := [*base, *template], spanning):
                        rivals.add(_VARIABLE.sub("{}", "/".join(("", *parts))))
        return tuple(sorted(rivals))


def standing_in(shape: str) -> str:
    """A path that routes as the shape does: no contract spells out this character."""
    return _MASK.sub("\ue000", shape)


def _route(template: str) -> str:
    return re.split(r"[?#](?![^{]*\})", template)[0].removeprefix("/")


def _masked(value: str) -> str:
    return "/".join(segment and mask(unquote(segment)) for segment in value.split("/"))


def _unmatched(segment: str) -> str:
    return segment and kept_name(unquote(segment), ())


def _may_match(segments: list[str], parts: list[str], spanning: Iterable[str]) -> bool:
    """Whether the answer depends on what is masked."""
    end = min((parts.index(name) for name in spanning if name in parts), default=None)
    if end is None and len(segments) != len(parts):
        return False
    answers = {_matches(segment, part) for segment, part in zip(segments, parts[:end], strict=False)}
    return False not in answers and (None in answers or (end is not None and end < len(parts) - 1))


def _matches(segment: str, part: str) -> bool | None:
    form = _VARIABLE.sub("{}", part)
    if form in ("{}", "*"):
        return True
    if not _MASK.search(segment):
        return form != part or "*" in part or unquote(segment) == unquote(part)
    if form == part and segment in MASKS and "*" not in part:
        return None if part and mask(unquote(part)) == segment else False
    return True if _MASK.sub("{}", segment) == form.replace("*", "{}") else None
