"""Walks two schemas side by side, and notes each difference at the path of the value that it bears on."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wireproof_plugins.lib.schema.comparison.constraints import unclassed
from wireproof_plugins.lib.schema.comparison.contrasts import Comparison, Contrast, Member, Pair, Types
from wireproof_plugins.lib.schema.comparison.differences import Difference, Path, Rest
from wireproof_plugins.lib.schema.comparison.fingerprints import Side, TooIntricateError, definitions
from wireproof_plugins.lib.schema.comparison.places import REMARKS, place_of
from wireproof_plugins.lib.schema.comparison.shapes import TYPES, AllOf
from wireproof_plugins.lib.schema.model import Schema

_PATHS_IN_A_MEMBER, _PATHS_IN_ALL = 4, 20  # to one shared definition


class _Visit(NamedTuple):
    path: Path
    old: AllOf
    new: AllOf
    within: frozenset[tuple[str, str]] = frozenset()
    """The pairs of shapes on the way here. To meet one again is to go round a cycle."""
    types: Types = None


def schema_differences(old: Schema, new: Schema, types: tuple[str, ...] = TYPES) -> list[Difference]:
    """Shortest paths first. `types` are those that the value can have, whatever the schemas say."""
    comparison = Comparison(Side(old.schemas), Side(new.schemas))
    walk, roots = _Walk(comparison), (old.node.site, new.node.site)
    try:
        pending = deque([_Visit((), (old,), (new,), types=types)])
        while pending:
            pending.extend(walk.compare(pending.popleft()))
        if definitions(new.node) and comparison.new.unused_definitions(new.node) - definitions(old.node):
            walk.note((), Difference("unused definition", roots))
    except (TooIntricateError, RecursionError):
        walk.note((), Difference("too intricate", roots))
    return list(walk.found.values())


class _Walk:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._visits: Counter[tuple[Path | None, tuple[str, str]]] = Counter()
        self._remarks = cache(_remarks)
        self.found: dict[str, Difference] = {}

    def note(self, path: Path, *differences: Difference) -> None:
        for difference in (each._replace(path=(*path, *each.path)) for each in differences):
            self.found[repr(difference)] = difference  # a remark may hold what has no hash

    def compare(self, visit: _Visit) -> Iterator[_Visit]:
        if not (contrast := self._comparison.contrast(visit.old, visit.new, visit.types)):
            return
        path, old, new, remarks = visit.path, contrast.old, contrast.new, self._remarks(contrast)
        if retyping := contrast.retyping:
            if path[-1:] == (Rest.PROPERTIES,) and not (old.shapes and new.shapes):
                closing = retyping._replace(
                    kind="closed", keyword="additionalProperties", before=(), after=()
                )
                self.note(path[:-1], closing)
            else:
                self.note(path, retyping)
        if not old.shapes or not new.shapes:
            return
        self.note(path, *remarks)
        shared = old.follows_a_reference or new.follows_a_reference
        for match in contrast.matches:
            if not isinstance(match, Pair):
                self.note(path, match.difference)
                continue
            spellings = match.old.spelling, match.new.spelling
            if spellings not in visit.within and (not shared or self._may_enter(path, spellings)):
                within = visit.within | {spellings}
                for step, before, after in self._enter(path, match):
                    yield _Visit((*path, step), before, after, within)

    def _may_enter(self, path: Path, pair: tuple[str, str]) -> bool:
        """Shared definitions can be reached by more paths than anyone could read."""
        here, anywhere = (path[:1], pair), (None, pair)
        if self._visits[here] >= _PATHS_IN_A_MEMBER or self._visits[anywhere] >= _PATHS_IN_ALL:
            return False
        if any('"$ref"' in text for text in pair):
            self._visits.update((here, anywhere))
        return True

    def _enter(self, path: Path, pair: Pair) -> list[Member]:
        """Notes the differences of a pair, and gives the members to compare."""
        old, new = pair.old, pair.new
        gone = old.names - new.mentioned  # of which nothing more need be said
        for each in pair.differences:
            if each.kind != "required" or each.path[0] not in gone:
                self.note(path, each)
        # A list of properties that is silent on others does not invite them, so a new name was not in use.
        invited = old.all("additionalProperties") or (
            path and old.type == "object" and not old.all("properties")
        )
        others_in_use = invited and place_of(self._comparison.old, old.member(None)).shapes
        skipped = gone if others_in_use else gone | (new.mentioned - old.mentioned)
        return [member for member in pair.members if member.step not in skipped]


def _remarks(contrast: Contrast) -> list[Difference]:
    """The differences that constrain nothing."""
    old, new = contrast.old, contrast.new
    remarks = (each for keyword in REMARKS for each in contrast.remark_differences(keyword))
    return [*remarks, *unclassed(old, new, old.idle ^ new.idle)]
