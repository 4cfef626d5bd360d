"""The edits as an OpenAPI Overlay, in the part of version 1.0 on which tools agree."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from wireproof_plugins.builtin.fix.draft import Draft
from wireproof_plugins.builtin.fix.run import Fixed
from wireproof_plugins.lib.base.rewriting import same

Json = dict[str, Any]
_SHORTHAND = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def overlay_of(fixed: Fixed) -> Json:
    actions, name, draft = [], fixed.contract, Draft(fixed.draft.sources)
    for cause, edit in fixed.kept:
        old, draft = draft.value(name), draft.changed(edit.changes)
        description = f"{cause.statement} ({cause.id}): {edit.summary}"
        for action in _actions("$", old, draft.value(name)):
            actions.append({"target": action["target"], "description": description} | action)
    title = f"Brings {PurePath(name).name} in line with recorded traffic"
    return {"overlay": "1.0.0", "info": {"title": title, "version": "1.0.0"}, "actions": actions}


def _actions(target: str, old: Any, new: Any) -> Iterator[Json]:
    if isinstance(old, list):
        yield from _on_items(target, old, new)
        return
    update = {}
    for key in (key for key in old if key not in new):
        yield {"target": _child(target, key), "remove": True}
    for key, value in new.items():
        if key in old and same(old[key], value):
            continue
        if _can_merge(old.get(key), value):
            yield from _actions(_child(target, key), old[key], value)
            continue
        if key in old and any(isinstance(each, dict | list) for each in (old[key], value)):
            yield {"target": _child(target, key), "remove": True}  # an update would merge with it
        update[key] = value
    if update:
        yield {"target": target, "update": update}


def _can_merge(old: Any, new: Any) -> bool:
    """Tools differ on how to select or append an item that is not an object, so such a list is replaced."""
    if isinstance(old, list) and isinstance(new, list):
        return len(new) >= len(old) and all(isinstance(item, dict) for item in (*old, *new))
    return isinstance(old, dict) and isinstance(new, dict)


def _on_items(target: str, old: list[Json], new: list[Json]) -> Iterator[Json]:
    names = [item.get("name") for item in old]
    for at, (item, wanted) in enumerate(zip(old, new, strict=False)):
        if not same(item, wanted):
            # A generator may list parameters in another order next time.
            is_named = (
                isinstance(name := names[at], str) and names.count(name) == 1 and wanted.get("name") == name
            )
            selector = f"?(@.name == {_quoted(str(name))})" if is_named else at
            yield from _actions(f"{target}[{selector}]", item, wanted)
    yield from ({"target": target, "update": item} for item in new[len(old) :])


def _child(target: str, key: str) -> str:
    return f"{target}.{key}" if _SHORTHAND.fullmatch(key) else f"{target}[{_quoted(key)}]"


def _quoted(text: str) -> str:
    return "'" + json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
