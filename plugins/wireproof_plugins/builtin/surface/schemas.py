"""Puts the differences between two schemas of a tool into words, by path.

Finding ids are made from `detail`, here and in users' packs, so its wording must not change.
"""

from collections import Counter, deque
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from wireproof_plugins.builtin.surface.subjects import Aspect, Difference
from wireproof_plugins.builtin.surface.texts import brief, cut, digest, joined, texts_in, wording
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.schema.model import Schema, reachable_from, standalone
from wireproof_plugins.lib.schema_diff import differences
from wireproof_plugins.lib.schema_diff.comparing import Comparison, Contrast, Member, Pair, Types
from wireproof_plugins.lib.schema_diff.differences import Path, Rest, SchemaDifference, unclassed
from wireproof_plugins.lib.schema_diff.fingerprints import Side, TooIntricateError, canonical, definitions
from wireproof_plugins.lib.schema_diff.resolution import REMARKS, place_of
from wireproof_plugins.lib.schema_diff.value_sets import TYPES, AllOf

_PATHS_IN_A_MEMBER, _PATHS_IN_ALL = 4, 20  # to one shared definition

_SHOWN = 5
_SAFE_INTEGER, _SIGNS = 2**53 - 1, {"min": -1, "max": 1}
_REMARKS: dict[str, Aspect] = {"description": "description", "title": "title"}
_RESTS = {Rest.ITEMS: "[]", Rest.PROPERTIES: ".*"}


def differences_by_path(before: Any, after: Any, *, of_object: bool) -> dict[str, list[Difference]]:
    """The top is `""`, and always there. `of_object` says that the value is one in any case."""
    found: dict[str, dict[Difference, None]] = {"": {}}
    if canonical_json(before) != canonical_json(after):
        # `canonical` is blind to `$schema`, which can hold text too.
        is_alike, new = canonical(before) == canonical(after), standalone(after)
        types = ("object",) if of_object else TYPES
        changes = [] if is_alike else schema_differences(standalone(before), new, types)
        for change in changes:
            path, worded = _retyped(change) if change.kind == "type" else (change.path, _worded(change))
            if worded:
                found.setdefault(_path(path), {})[worded] = None
        known = _known_texts(before, changes)
        for at, text in (*new_texts(after, known), *_reused_texts(new, changes, known)):
            found.setdefault(at, {})[text] = None
    return {path: list(each) for path, each in found.items()}


def _known_texts(before: Any, changes: Iterable[differences.SchemaDifference]) -> set[str]:
    """What the model could already read, and what a change already reports."""
    remarks = [list(change.after) for change in changes if change.kind == "remark"]
    read = (each for each in texts_in(before) if each.key in _REMARKS or each.is_prose)
    return {each.text for each in (*read, *texts_in(remarks))}


def new_texts(schema: Any, known: Container[str] = ()) -> Iterator[tuple[str, Difference]]:
    """Text in places that the comparison has no earlier side for, such as a new argument or alternative."""
    texts = list(texts_in(schema))
    steps = {"#", *(each.text for each in texts if each.key == "name")}
    for each in texts:
        # A pointer says nothing that the keys on its way do not.
        is_pointer = each.key == "$ref" and all(
            step in steps or step.isdigit() for step in each.text.split("/")
        )
        if each.text and each.text not in known and not is_pointer:
            summary = wording(digest(None), digest(each.text)).summary
            if each.key in _REMARKS:
                yield each.path, Difference(aspect=_REMARKS[each.key], detail=summary)
            elif each.is_prose:
                yield each.path, Difference(aspect="prose", detail=f"{brief(cut(each.key))}, {summary}")


def _reused_texts(
    root: Schema, changes: Iterable[differences.SchemaDifference], known: Container[str]
) -> Iterator[tuple[str, Difference]]:
    """Old words say something new on a new argument, whether they are copied or reached by `$ref`."""
    added = [change for change in changes if change.kind == "added"]
    by_site = {each.node.site: each for each in reachable_from([root])} if added else {}
    for change in added:
        reached = reachable_from(filter(None, [by_site.get(change.sites[1])]))
        for key, aspect in _REMARKS.items():
            said = {each.text for each in texts_in([schema.written.get(key) for schema in reached])}
            if reused := sorted(text for text in said if text and text in known):
                summary = wording(digest(None), joined(reused)).summary
                yield _path(change.path), Difference(aspect=aspect, detail=summary)


def _path(path: Path) -> str:
    return "".join(map(_step, path)).removeprefix(".")


def _is_no_bound(written: tuple[str, ...]) -> bool:
    """Generators write the edge of JSON's safe integers where the author set no bound."""
    if not written:
        return True
    sign = _SIGNS.get(written[0].removeprefix("exclusive").lower()[:3])
    return sign is not None and sign * float(written[1]) >= _SAFE_INTEGER


def type_difference(before: str, after: str, *, narrows: bool, widens: bool) -> Difference:
    detail = f"type {before} -> {after}"
    return Difference(
        aspect="type", narrows=narrows, widens=widens, detail=detail, before=before, after=after
    )


def need_difference(required: bool) -> Difference:
    detail = "now required" if required else "no longer required"
    return Difference(aspect="required", narrows=required, widens=not required, detail=detail)


def _step(step: str | int | Rest) -> str:
    if isinstance(step, Rest):
        return _RESTS[step]
    return f".{cut(step)}" if isinstance(step, str) else f"[{step}]"


def _retyped(change: differences.SchemaDifference) -> tuple[Path, Difference]:
    """The type of an array's items is shown as part of the array's."""
    path, before, after = change.path, _type_text(change.before), _type_text(change.after)
    while path[-1:] == (Rest.ITEMS,):
        path, before, after = path[:-1], f"array<{before}>", f"array<{after}>"
    return path, type_difference(before, after, narrows=change.narrows, widens=change.widens)


def _type_text(types: tuple[str, ...]) -> str:
    if len(types) == len(TYPES):
        return "any"
    return "|".join(name for name in types if name != "integer" or "number" not in types) or "never"


def _worded(change: differences.SchemaDifference) -> Difference | None:
    aspect: Aspect
    match change.kind:
        case "added" | "removed":
            return Difference(aspect=change.kind)
        case "bound" if _is_no_bound(change.before) and _is_no_bound(change.after):
            return None
        case "required":
            return need_difference(change.narrows)
        case "remark" if change.keyword == "default":
            return Difference(aspect="default")
        case "remark":
            aspect = "title" if change.keyword == "title" else "description"
            was, now = joined(list(change.before)), joined(list(change.after))
            return None if was == now else Difference(aspect=aspect, detail=wording(was, now).summary)
    aspect = "constraint" if change.narrows or change.widens else "other"
    return Difference(aspect=aspect, narrows=change.narrows, widens=change.widens, detail=_detail(change))


def _detail(change: differences.SchemaDifference) -> str:
    before, after, narrows = change.before, change.after, change.narrows
    match change.kind:
        case "values" if before and after:
            lost, gained = {*before} - {*after}, {*after} - {*before}
            return f"enum loses {_shown(lost)}" if narrows else f"enum gains {_shown(gained)}"
        case "values":
            return f"limited to {_shown(after)}" if narrows else f"no longer limited to {_shown(before)}"
        case "bound":
            name, new_name = (before or after)[0], (after or before)[0]
            renamed = "" if name == new_name else f"{new_name} "
            return f"{name} {_shown(before[1:])} -> {renamed}{_shown(after[1:])}"
        case "multiple" | "pattern":
            return f"{change.keyword} {_shown(before)} -> {_shown(after)}"
    return {
        "unique": f"uniqueItems {'set' if narrows else 'dropped'}",
        "closed": f"{'closed' if narrows else 'opened'} to other properties",
        "alternative": f"an alternative {'removed' if narrows else 'added'}",
        "unclassed": f"keyword {brief(cut(change.keyword))}",
        "unused definition": "a definition that nothing refers to",
        "too intricate": "too intricate to compare in full",
    }[change.kind]


def _shown(values: Iterable[str]) -> str:
    return some_of([brief(value) for value in sorted(values)], _SHOWN) or "unset"


class _Visit(NamedTuple):
    path: Path
    old: AllOf
    new: AllOf
    within: frozenset[tuple[str, str]] = frozenset()
    """The pairs of shapes on the way here. To meet one again is to go round a cycle."""
    types: Types = None


def schema_differences(old: Schema, new: Schema, types: tuple[str, ...] = TYPES) -> list[SchemaDifference]:
    """Shortest paths first. `types` are those that the value can have, whatever the schemas say."""
    comparison = Comparison(Side(old.schemas), Side(new.schemas))
    walk, roots = _Walk(comparison), (old.node.site, new.node.site)
    try:
        pending = deque([_Visit((), (old,), (new,), types=types)])
        while pending:
            pending.extend(walk.compare(pending.popleft()))
        if definitions(new.node) and comparison.new.unused_definitions(new.node) - definitions(old.node):
            walk.note((), SchemaDifference("unused definition", roots))
    except (TooIntricateError, RecursionError):
        walk.note((), SchemaDifference("too intricate", roots))
    return list(walk.found.values())


class _Walk:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._visits: Counter[tuple[Path | None, tuple[str, str]]] = Counter()
        self._remarks = cache(_remarks)
        self.found: dict[str, SchemaDifference] = {}

    def note(self, path: Path, *differences: SchemaDifference) -> None:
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


def _remarks(contrast: Contrast) -> list[SchemaDifference]:
    """The differences that constrain nothing."""
    old, new = contrast.old, contrast.new
    remarks = (each for keyword in REMARKS for each in contrast.remark_differences(keyword))
    return [*remarks, *unclassed(old, new, old.idle ^ new.idle)]
