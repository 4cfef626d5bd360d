"""Puts the differences between two schemas of a tool into words, by path.

Finding ids are made from `detail`, here and in users' packs, so its wording must not change.
"""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from wireproof_plugins.builtin.surface.subjects import Aspect, Difference
from wireproof_plugins.builtin.surface.texts import texts_in
from wireproof_plugins.builtin.surface.wording import brief, cut, digest, joined, wording
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.schema.comparison import differences
from wireproof_plugins.lib.schema.comparison.differences import Path, Rest
from wireproof_plugins.lib.schema.comparison.fingerprints import canonical, literal
from wireproof_plugins.lib.schema.comparison.shapes import TYPES
from wireproof_plugins.lib.schema.comparison.walk import schema_differences
from wireproof_plugins.lib.schema.model import Schema, reachable_from, standalone

_SHOWN = 5
_SAFE_INTEGER, _SIGNS = 2**53 - 1, {"min": -1, "max": 1}
_REMARKS: dict[str, Aspect] = {"description": "description", "title": "title"}
_RESTS = {Rest.ITEMS: "[]", Rest.PROPERTIES: ".*"}


def differences_by_path(before: Any, after: Any, *, of_object: bool) -> dict[str, list[Difference]]:
    """The top is `""`, and always there. `of_object` says that the value is one in any case."""
    found: dict[str, dict[Difference, None]] = {"": {}}
    if literal(before) != literal(after):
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


def _known_texts(before: Any, changes: Iterable[differences.Difference]) -> set[str]:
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
    root: Schema, changes: Iterable[differences.Difference], known: Container[str]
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


def _retyped(change: differences.Difference) -> tuple[Path, Difference]:
    """The type of an array's items is shown as part of the array's."""
    path, before, after = change.path, _type_text(change.before), _type_text(change.after)
    while path[-1:] == (Rest.ITEMS,):
        path, before, after = path[:-1], f"array<{before}>", f"array<{after}>"
    return path, type_difference(before, after, narrows=change.narrows, widens=change.widens)


def _type_text(types: tuple[str, ...]) -> str:
    if len(types) == len(TYPES):
        return "any"
    return "|".join(name for name in types if name != "integer" or "number" not in types) or "never"


def _worded(change: differences.Difference) -> Difference | None:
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


def _detail(change: differences.Difference) -> str:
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
