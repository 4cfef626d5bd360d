"""A JSON body as lines, masked, and folded around the values that are marked."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import Any, NamedTuple

from wireproof_plugins.builtin.drift.show.marks import Path
from wireproof_plugins.builtin.drift.show.masks import MASK, Masks
from wireproof_plugins.lib.base.text import counted

SHORT_BODY_LINES = 30
_MEMBERS_SHOWN, _OPEN_LEVELS = 6, 2
_NAMING_KEYS = "name", "key", "field", "type"
_ABSENT = object()


class Line(NamedTuple):
    text: str
    note: str = ""
    """Why it is marked."""


class JsonLines:
    def __init__(self, masks: Masks, notes: Mapping[Path, str]) -> None:
        """A path in `notes` may end at a property that is absent."""
        self._masks, self._notes = masks, notes
        self._leading: dict[Path, dict[str | int, None]] = {}
        for path in notes:
            for depth, step in enumerate(path):
                self._leading.setdefault(path[:depth], {})[step] = None

    def of(self, value: Any, *, secret: bool, unfolded: bool) -> list[Line]:
        whole = list(
            islice(self._lines("", value, (), secret, False), None if unfolded else SHORT_BODY_LINES + 1)
        )
        if unfolded or len(whole) <= SHORT_BODY_LINES:
            return whole
        return list(self._lines("", value, (), secret, True))

    def _lines(self, label: str, value: Any, path: Path, secret: bool, folds: bool) -> Iterator[Line]:
        indent, note = "  " * len(path), self._notes.get(path, "")
        if not (isinstance(value, dict | list) and (value or path in self._leading)):
            yield Line(f"{indent}{label}{self._scalar(value, secret)}", note)
            return
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        is_open = path in self._leading or note or (not self._notes and len(path) < _OPEN_LEVELS)
        if folds and not is_open:
            yield Line(f"{indent}{label}{opening} {_counted(len(value), value)} {closing}")
            return
        yield Line(f"{indent}{label}{opening}", note)
        for is_shown, run in groupby(self._members(value, path, folds), lambda member: member[0]):
            if not is_shown:
                yield Line(f"{indent}  ... {_counted(len(list(run)), value)}")
                continue
            for _, key, member in run:
                name = (
                    f"{json.dumps(self._masks.text(key), ensure_ascii=False)}: "
                    if isinstance(key, str)
                    else ""
                )
                yield from self._lines(
                    name, member, (*path, key), secret or self._is_secret(key, value), folds
                )
        yield Line(f"{indent}{closing}")

    def _members(self, value: Any, path: Path, folds: bool) -> Iterator[tuple[bool, Any, Any]]:
        """Each with whether it is shown."""
        leading = self._leading.get(path, {})
        first = _MEMBERS_SHOWN if isinstance(value, dict) else 0 if leading else 1
        for index, (key, member) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
            yield not folds or index < first or key in leading, key, member
        if isinstance(value, dict):
            yield from ((True, key, _ABSENT) for key in leading if key not in value)

    def _is_secret(self, key: str | int, holder: Any) -> bool:
        if not isinstance(key, str):
            return False
        # As in {"name": "password", "value": "..."}.
        names = [holder.get(each) for each in _NAMING_KEYS] if key.lower() == "value" else []
        is_grant = "grant_type" in holder  # a token request, whose `code` is a credential
        value = holder.get(key)
        return any(
            self._masks.is_secret(name, in_url=is_grant)
            or (isinstance(value, str | int) and self._masks.is_secret_code(name, str(value)))
            for name in (key, *names)
            if isinstance(name, str)
        )

    def _scalar(self, value: Any, secret: bool) -> str:
        if value is _ABSENT:
            return "(absent)"
        if value is None or isinstance(value, bool | dict | list) or value == "":
            return json.dumps(value)
        shown = self._masks.hide(str(value)) if secret else self._masks.text(str(value))
        return json.dumps(shown, ensure_ascii=False) if isinstance(value, str) and shown != MASK else shown


def _counted(number: int, holder: Any) -> str:
    return counted(number, "property", "properties") if isinstance(holder, dict) else counted(number, "item")
