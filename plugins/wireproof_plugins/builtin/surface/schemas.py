"""Compares two schemas of a tool, and puts the differences into words, by path.

Finding ids are made from `detail`, here and in users' packs, so its wording must not change.
"""

from collections import Counter, deque
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from wireproof_plugins.builtin.surface.subjects import Aspect, Difference
from wireproof_plugins.builtin.surface.texts import brief, digest, joint_digest, shorten, texts_in, wording
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.model import Schema, reachable_from, standalone
from wireproof_plugins.lib.schema_diff import differences
from wireproof_plugins.lib.schema_diff.comparing import (
    MemberPair,
    SchemaComparer,
    SchemaComparison,
    Types,
    ValueSetPair,
)
from wireproof_plugins.lib.schema_diff.differences import (
    Path,
    Rest,
    SchemaDifference,
    describe_types,
    describe_values,
    unclassified_differences,
)
from wireproof_plugins.lib.schema_diff.fingerprints import (
    Side,
    TooIntricateError,
    canonical,
    definition_hashes,
)
from wireproof_plugins.lib.schema_diff.resolution import ANNOTATIONS, resolve
from wireproof_plugins.lib.schema_diff.value_sets import TYPES, AllOf

_PATHS_IN_A_MEMBER, _PATHS_IN_ALL = 4, 20  # These limit the paths to one shared definition.

_SAFE_INTEGER, _SIGNS = 2**53 - 1, {"min": -1, "max": 1}
_ANNOTATIONS: dict[str, Aspect] = {"description": "description", "title": "title"}
_RESTS = {Rest.ITEMS: "[]", Rest.PROPERTIES: ".*"}


def differences_by_path(before: Any, after: Any, *, of_object: bool) -> dict[str, list[Difference]]:
    """Return the differences at each path. The top of the schema is `""`, and is always there.

    `of_object` says that the value is an object whatever the schemas say.
    """
    found: dict[str, dict[Difference, None]] = {"": {}}
    if canonical_json(before) != canonical_json(after):
        # `canonical` is blind to `$schema`, which can hold text too.
        is_alike, new = canonical(before) == canonical(after), standalone(after)
        types = ("object",) if of_object else TYPES
        changes = [] if is_alike else schema_differences(standalone(before), new, types)
        for change in changes:
            path, worded = (
                _describe_type_change(change) if change.kind == "type" else (change.path, _describe(change))
            )
            if worded:
                found.setdefault(_path(path), {})[worded] = None
        known = _known_texts(before, changes)
        for at, text in (*new_texts(after, known), *_reused_texts(new, changes, known)):
            found.setdefault(at, {})[text] = None
    return {path: list(differences) for path, differences in found.items()}


def _known_texts(before: Any, changes: Iterable[differences.SchemaDifference]) -> set[str]:
    """Return the texts that the model could already read, or that a change already reports."""
    annotations = [list(change.after) for change in changes if change.kind == "annotation"]
    read = (text for text in texts_in(before) if text.key in _ANNOTATIONS or text.is_prose)
    return {text.text for text in (*read, *texts_in(annotations))}


def new_texts(schema: Any, known: Container[str] = ()) -> Iterator[tuple[str, Difference]]:
    """Yield the texts that have no earlier side to compare with, as in a new argument or alternative."""
    texts = list(texts_in(schema))
    steps = {"#", *(text.text for text in texts if text.key == "name")}
    for text in texts:
        # A pointer says nothing that the keys on its way do not.
        is_pointer = text.key == "$ref" and all(
            step in steps or step.isdigit() for step in text.text.split("/")
        )
        if text.text and text.text not in known and not is_pointer:
            summary = wording(digest(None), digest(text.text)).summary
            if text.key in _ANNOTATIONS:
                yield text.path, Difference(aspect=_ANNOTATIONS[text.key], detail=summary)
            elif text.is_prose:
                yield text.path, Difference(aspect="prose", detail=f"{brief(shorten(text.key))}, {summary}")


def _reused_texts(
    root: Schema, changes: Iterable[differences.SchemaDifference], known: Container[str]
) -> Iterator[tuple[str, Difference]]:
    """Yield old texts that a new argument copies or refers to, since they say something new there."""
    added = [change for change in changes if change.kind == "added"]
    by_site = {schema.node.site: schema for schema in reachable_from([root])} if added else {}
    for change in added:
        reached = reachable_from(filter(None, [by_site.get(change.sites[1])]))
        for key, aspect in _ANNOTATIONS.items():
            said = {text.text for text in texts_in([schema.written.get(key) for schema in reached])}
            if reused := sorted(text for text in said if text and text in known):
                summary = wording(digest(None), joint_digest(reused)).summary
                yield _path(change.path), Difference(aspect=aspect, detail=summary)


def _path(path: Path) -> str:
    return "".join(map(_step, path)).removeprefix(".")


def _is_no_bound(written: tuple[str, ...]) -> bool:
    """True for no bound, or for the edge of JSON's safe integers, which generators write in its place."""
    if not written:
        return True
    sign = _SIGNS.get(written[0].removeprefix("exclusive").lower()[:3])
    return sign is not None and sign * float(written[1]) >= _SAFE_INTEGER


def type_difference(before: str, after: str, *, narrows: bool, widens: bool) -> Difference:
    detail = f"type {before} -> {after}"
    return Difference(
        aspect="type", narrows=narrows, widens=widens, detail=detail, before=before, after=after
    )


def required_difference(required: bool) -> Difference:
    detail = "now required" if required else "no longer required"
    return Difference(aspect="required", narrows=required, widens=not required, detail=detail)


def _step(step: str | int | Rest) -> str:
    if isinstance(step, Rest):
        return _RESTS[step]
    return f".{shorten(step)}" if isinstance(step, str) else f"[{step}]"


def _describe_type_change(change: differences.SchemaDifference) -> tuple[Path, Difference]:
    """Describe a change of type. The type of an array's items is shown as part of the array's."""
    path, before, after = change.path, _type_text(change.before), _type_text(change.after)
    while path[-1:] == (Rest.ITEMS,):
        path, before, after = path[:-1], f"array<{before}>", f"array<{after}>"
    return path, type_difference(before, after, narrows=change.narrows, widens=change.widens)


def _type_text(types: tuple[str, ...]) -> str:
    return describe_types(types, "|", anything="any", nothing="never")


def _describe(change: differences.SchemaDifference) -> Difference | None:
    aspect: Aspect
    match change.kind:
        case "added" | "removed":
            return Difference(aspect=change.kind)
        case "bound" if _is_no_bound(change.before) and _is_no_bound(change.after):
            return None
        case "required":
            return required_difference(change.narrows)
        case "annotation" if change.keyword == "default":
            return Difference(aspect="default")
        case "annotation":
            aspect = "title" if change.keyword == "title" else "description"
            was, now = joint_digest(list(change.before)), joint_digest(list(change.after))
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
        "unclassified": f"keyword {brief(shorten(change.keyword))}",
        "unused definition": "a definition that nothing refers to",
        "too intricate": "too intricate to compare in full",
    }[change.kind]


def _shown(values: Iterable[str]) -> str:
    return describe_values(values, brief) or "unset"


class _WalkStep(NamedTuple):
    path: Path
    old: AllOf
    new: AllOf
    within: frozenset[tuple[str, str]] = frozenset()
    """The pairs of value sets on the way here. Meeting one again means that the schema is recursive."""
    types: Types = None


def schema_differences(old: Schema, new: Schema, types: tuple[str, ...] = TYPES) -> list[SchemaDifference]:
    """Return all the differences, shortest paths first.

    `types` are the types that the value can have, whatever the schemas say.
    """
    comparer = SchemaComparer(Side(old.schemas), Side(new.schemas))
    walk, roots = _SchemaWalk(comparer), (old.node.site, new.node.site)
    try:
        pending = deque([_WalkStep((), (old,), (new,), types=types)])
        while pending:
            pending.extend(walk.compare(pending.popleft()))
        if definition_hashes(new.node) and comparer.new.unused_definitions(new.node) - definition_hashes(
            old.node
        ):
            walk.note((), SchemaDifference("unused definition", roots))
    except (TooIntricateError, RecursionError):
        walk.note((), SchemaDifference("too intricate", roots))
    return list(walk.found.values())


class _SchemaWalk:
    """Walks two schemas side by side, and notes each difference at the path of the value that it affects."""

    def __init__(self, comparer: SchemaComparer) -> None:
        self._comparer = comparer
        self._visits: Counter[tuple[Path | None, tuple[str, str]]] = Counter()
        self._annotation_differences = cache(_annotation_differences)
        self.found: dict[str, SchemaDifference] = {}

    def note(self, path: Path, *differences: SchemaDifference) -> None:
        for difference in (own._replace(path=(*path, *own.path)) for own in differences):
            self.found[repr(difference)] = difference  # An annotation may not be hashable.

    def compare(self, visit: _WalkStep) -> Iterator[_WalkStep]:
        if not (comparison := self._comparer.compare(visit.old, visit.new, visit.types)):
            return
        path, old, new, annotations = (
            visit.path,
            comparison.old,
            comparison.new,
            self._annotation_differences(comparison),
        )
        if type_change := comparison.type_change:
            if path[-1:] == (Rest.PROPERTIES,) and not (old.value_sets and new.value_sets):
                closing = type_change._replace(
                    kind="closed", keyword="additionalProperties", before=(), after=()
                )
                self.note(path[:-1], closing)
            else:
                self.note(path, type_change)
        if not old.value_sets or not new.value_sets:
            return
        self.note(path, *annotations)
        shared = old.follows_a_reference or new.follows_a_reference
        for match in comparison.matches:
            if not isinstance(match, ValueSetPair):
                self.note(path, match.difference)
                continue
            spellings = match.old.spelling, match.new.spelling
            if spellings not in visit.within and (not shared or self._may_enter(path, spellings)):
                within = visit.within | {spellings}
                for step, before, after in self._enter(path, match):
                    yield _WalkStep((*path, step), before, after, within)

    def _may_enter(self, path: Path, pair: tuple[str, str]) -> bool:
        """Limit the visits to a shared definition, which more paths may lead to than anyone could read."""
        here, anywhere = (path[:1], pair), (None, pair)
        if self._visits[here] >= _PATHS_IN_A_MEMBER or self._visits[anywhere] >= _PATHS_IN_ALL:
            return False
        if any('"$ref"' in text for text in pair):
            self._visits.update((here, anywhere))
        return True

    def _enter(self, path: Path, pair: ValueSetPair) -> list[MemberPair]:
        """Note the differences of a pair, and return the members to compare next."""
        old, new = pair.old, pair.new
        gone = old.names - new.mentioned  # Nothing more is reported of a removed property.
        for difference in pair.differences:
            if difference.kind != "required" or difference.path[0] not in gone:
                self.note(path, difference)
        # Callers send no unlisted property unless the schema invites it, so a new name was not in use.
        invited = old.all("additionalProperties") or (
            path and old.type == "object" and not old.all("properties")
        )
        others_in_use = invited and resolve(self._comparer.old, old.member(None)).value_sets
        skipped = gone if others_in_use else gone | (new.mentioned - old.mentioned)
        return [member for member in pair.members if member.step not in skipped]


def _annotation_differences(comparison: SchemaComparison) -> list[SchemaDifference]:
    """Return the differences that constrain nothing."""
    old, new = comparison.old, comparison.new
    annotations = (
        difference for keyword in ANNOTATIONS for difference in comparison.annotation_differences(keyword)
    )
    return [*annotations, *unclassified_differences(old, new, old.inert_keywords ^ new.inert_keywords)]
