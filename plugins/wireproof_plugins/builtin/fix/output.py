"""Writes the result of `fix` as a summary for a person, as JSON, or as an OpenAPI Overlay."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, filterfalse, product, repeat
from operator import is_not
from pathlib import PurePath
from typing import Any

from wireproof_plugins.builtin.fix.draft import ContractDraft
from wireproof_plugins.builtin.fix.loop import FixResult
from wireproof_plugins.lib.base.json_values import as_object, json_equal
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.command.causes import Cause, grouped
from wireproof_plugins.lib.fixing.edits import ABSENT
from wireproof_plugins.lib.run.coverage import Coverage

FORMAT = "wireproof.fix/1"
CAUTION = (
    "Review the edits: they make the contract say what the server did, so they may hide a bug in the server."
)
_CAUSES_SHOWN = 5


def summary_lines(fixed: FixResult, *, verbose: bool = False) -> Iterator[str]:
    """Yield the lines that tell a person what was edited and what was left."""
    most = None if verbose else _CAUSES_SHOWN
    if fixed.kept:
        yield f"The edits fix {counted(len(fixed.kept), 'cause')} (confirmed on the same traffic):"
        for group in sorted(
            grouped(fixed.kept, lambda proposal: proposal.edit.summary), key=len, reverse=True
        ):
            yield from _cause_lines(group[0].edit.summary, [proposal.cause for proposal in group], most)
        yield ""
    if fixed.left:
        yield f"Did not fix {counted(len(fixed.left), 'cause')}:"
        groups = grouped(fixed.left, lambda unfixed: unfixed.reason)
        for alike in sorted(groups, key=lambda group: (not group[0].needs, group[0].cause.example.verdict)):
            _, reason, needs = alike[0]
            flag = f". To permit that, add --allow {','.join(needs)}" if needs else ""
            yield from _cause_lines(reason + flag, [unfixed.cause for unfixed in alike], most)
        yield ""
    before, after = len(fixed.before.failures), len(fixed.after.failures)
    if fixed.kept:
        yield f"{counted(before, 'failure')} before the edits, {after:,} after. {CAUTION}"
    else:
        yield f"No edit is proposed; the traffic shows {counted(before, 'failure')}."
    if not Coverage.of(fixed.after).complete:
        yield "Coverage is incomplete, so the edits are proven only for the traffic that could be read."


def _cause_lines(heading: str, causes: Sequence[Cause], most: int | None) -> Iterator[str]:
    yield f"  {heading[:1].upper()}{heading[1:]} ({len(causes):,})"
    shown = causes if most is None or len(causes) <= most + 1 else causes[:most]
    yield from (f"    {cause.id}  {cause.statement}" for cause in shown)
    if len(shown) < len(causes):
        yield f"    and {len(causes) - len(shown):,} more; --verbose shows all"


def to_json(fixed: FixResult) -> dict[str, Any]:
    """Return the result in the format that `--json` prints."""
    return {
        "format": FORMAT,
        "failures": {"before": len(fixed.before.failures), "after": len(fixed.after.failures)},
        "edits": [_cause_json(cause) | {"edit": edit.summary} for cause, edit in fixed.kept],
        "left": [
            _cause_json(cause) | {"reason": reason, "allow": list(needs)}
            for cause, reason, needs in fixed.left
        ],
        "complete": Coverage.of(fixed.after).complete,
        "caution": CAUTION,
        "diff": fixed.diff(),
    }


def _cause_json(cause: Cause) -> dict[str, Any]:
    found = cause.example
    return {"id": cause.id, "rule": found.rule, "verdict": found.verdict, "statement": cause.statement}


Json = dict[str, Any]
_SHORTHAND = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def overlay_of(fixed: FixResult) -> Json:
    """Return the edits as an Overlay, using only the part of version 1.0 on which tools agree."""
    actions, name, draft = [], fixed.contract, ContractDraft(fixed.draft.sources)
    for cause, edit in fixed.kept:
        old, draft = draft.value(name), draft.with_changes(edit.changes)
        # The finding for an undeclared call quotes its path, in which a word may be a value.
        statement = "A call is not declared" if "operations" in edit.needs else cause.statement
        description = f"{statement} ({cause.id}): {edit.summary}"
        for action in _document_actions(old, draft.value(name)):
            actions.append({"target": action["target"], "description": description} | action)
    title = f"Brings {PurePath(name).name} in line with recorded traffic"
    return {"overlay": "1.0.0", "info": {"title": title, "version": "1.0.0"}, "actions": actions}


def _document_actions(old: Json, new: Json) -> Iterator[Json]:
    """Yield the actions that turn one contract into the other. Operations that change alike share theirs."""
    before, after = as_object(old.get("paths")), as_object(new.get("paths"))
    changed = {
        (path, key): list(_actions("", member, edited))
        for path in _replaced_keys(after, before)
        for key, member in as_object(before[path]).items()
        if isinstance(member, dict)
        and isinstance(edited := as_object(after.get(path)).get(key), dict)
        and edited is not member
    }
    for places in grouped(changed, lambda place: json.dumps(changed[place])):
        for target in _targets(places, before):
            yield from (action | {"target": target + action["target"]} for action in changed[places[0]])
    done = dict(before) if changed else {}
    for path, key in changed:
        done[path] = done[path] | {key: after[path][key]}
    yield from _actions("$", old | {"paths": done} if changed else old, new)


def _replaced_keys(old: Json, new: Json) -> Iterable[str]:
    """Return the keys of `new` whose values are not those of `old`. A draft shares all that it keeps."""
    if old is new:
        return ()
    return compress(new, map(is_not, new.values(), map(old.get, new, repeat(ABSENT))))


def _targets(chosen: Sequence[tuple[str, str]], items: Json) -> Iterator[str]:
    """Yield a few JSONPaths that together select just the chosen operations of the path `items`."""
    wanted = set(chosen)

    def has_other(paths: Iterable[str], methods: Iterable[str]) -> bool:
        return any(
            (path, method) not in wanted and isinstance(as_object(items[path]).get(method), dict)
            for path, method in product(paths, methods)
        )

    blocks: list[tuple[list[str], set[str]]] = []
    for places in grouped(chosen, lambda place: place[0]):
        path, own = places[0][0], {method for _, method in places}
        for paths, methods in blocks:
            if not has_other([path], methods) and (own <= methods or not has_other(paths, own - methods)):
                paths.append(path)
                methods |= own
                break
        else:
            blocks.append(([path], own))
    for paths, methods in blocks:
        is_everywhere = len(blocks) == 1 < len(paths) and not has_other(items, methods)
        yield _child("$.paths.*" if is_everywhere else _child("$.paths", *paths), *sorted(methods))


def _actions(target: str, old: Json, new: Json) -> Iterator[Json]:
    """Yield the actions that turn the object at `target` from `old` into `new`."""
    update = {}
    yield from (_removal(_child(target, key)) for key in filterfalse(new.__contains__, old))
    for key in _replaced_keys(old, new):
        known, value, inner = old.get(key), new[key], _child(target, key)
        if key in old and not isinstance(value, dict) and json_equal(known, value):
            continue
        if isinstance(known, dict) and isinstance(value, dict):
            yield from _actions(inner, known, value)
        elif isinstance(known, list) and isinstance(value, list) and _keeps_order(known, value):
            yield from _item_actions(inner, known, value)
            # Tools agree that a list within an update is appended. They differ if a list is the target.
            if added := value[sum(not isinstance(item, str) or item in value for item in known) :]:
                update[key] = added
        else:
            if key in old and any(isinstance(side, dict | list) for side in (known, value)):
                yield _removal(inner)  # An update would merge with the old value.
            update[key] = value
    if update:
        yield {"target": target, "update": update}


def _keeps_order(old: list[Any], new: list[Any]) -> bool:
    """True if the list can be edited item by item.

    Otherwise it is replaced whole, which also undoes what a generator may add to it later.
    """
    if all(isinstance(item, dict) for item in (*old, *new)):
        return len(new) >= len(old)
    kept = [item for item in old if not isinstance(item, str) or item in new]
    return json_equal(new[: len(kept)], kept)


def _item_actions(target: str, old: list[Any], new: list[Any]) -> Iterator[Json]:
    """Yield the actions on a list's items.

    They select by value or name where they can, since a generator may order the items differently next
    time.
    """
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


def _child(target: str, *keys: str) -> str:
    if len(keys) == 1 and _SHORTHAND.fullmatch(keys[0]):
        return f"{target}.{keys[0]}"
    return f"{target}[{','.join(map(_quoted, keys))}]"


def _quoted(text: str) -> str:
    return "'" + json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
