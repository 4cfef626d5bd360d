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
        # A finding names an undeclared call by its path, where a word may be a value.
        said = "A call is not declared" if "operations" in edit.needs else cause.statement
        description = f"{said} ({cause.id}): {edit.summary}"
        for action in _actions("$", old, draft.value(name)):
            actions.append({"target": action["target"], "description": description} | action)
    title = f"Brings {PurePath(name).name} in line with recorded traffic"
    return {"overlay": "1.0.0", "info": {"title": title, "version": "1.0.0"}, "actions": actions}


def _actions(target: str, old: Json, new: Json) -> Iterator[Json]:
    update = {}
    yield from (_removal(_child(target, key)) for key in old if key not in new)
    for key, value in new.items():
        known, inner = old.get(key), _child(target, key)
        if key in old and same(known, value):
            continue
        if isinstance(known, dict) and isinstance(value, dict):
            yield from _actions(inner, known, value)
        elif isinstance(known, list) and isinstance(value, list) and _keeps_order(known, value):
            yield from _on_items(inner, known, value)
            # Tools agree that a list within an update is appended, and differ where a list is the target.
            if added := value[sum(not isinstance(item, str) or item in value for item in known) :]:
                update[key] = added
        else:
            if key in old and any(isinstance(each, dict | list) for each in (known, value)):
                yield _removal(inner)  # an update would merge with it
            update[key] = value
    if update:
        yield {"target": target, "update": update}


def _keeps_order(old: list[Any], new: list[Any]) -> bool:
    """Else the list is replaced whole, which also undoes what a generator may add to it later."""
    if all(isinstance(item, dict) for item in (*old, *new)):
        return len(new) >= len(old)
    kept = [item for item in old if not isinstance(item, str) or item in new]
    return same(new[: len(kept)], kept)


def _on_items(target: str, old: list[Any], new: list[Any]) -> Iterator[Json]:
    """By value or by name where it can be, for a generator may list them in another order next time."""
    if not all(isinstance(item, dict) for item in old):
        gone = dict.fromkeys(item for item in old if isinstance(item, str) and item not in new)
        yield from (_removal(f"{target}[?(@ == {_quoted(item)})]") for item in gone)
        return
    names = [item.get("name") for item in old]
    for at, name in enumerate(names):
        selector = f"?(@.name == {_quoted(name)})" if isinstance(name, str) and names.count(name) == 1 else at
        yield from _actions(f"{target}[{selector}]", old[at], new[at])


def _removal(target: str) -> Json:
    return {"target": target, "remove": True}


def _child(target: str, key: str) -> str:
    return f"{target}.{key}" if _SHORTHAND.fullmatch(key) else f"{target}[{_quoted(key)}]"


def _quoted(text: str) -> str:
    return "'" + json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
