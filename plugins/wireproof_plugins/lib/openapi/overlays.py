"""Applies OpenAPI Overlays 1.0 and 1.1 to a contract as it is loaded."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import UNSET, Struct, UnsetType, ValidationError, convert
from msgspec.structs import astuple

from wireproof import InputError, nested_deeper, parse_document, read_bytes
from wireproof_plugins.lib.base.json_values import escape
from wireproof_plugins.lib.base.numbers import read_number

_DEEPEST = 200


class Action(Struct):
    """One Action Object: a JSONPath target, and what to do with the nodes that it selects."""

    target: str
    update: Any = UNSET
    copy: str | UnsetType = UNSET
    remove: bool = False


class _OverlayDocument(Struct):
    actions: list[Action]


class Overlay(NamedTuple):
    """The actions of one overlay file."""

    name: str
    actions: list[Action]

    @classmethod
    def read(cls, file: str | Path) -> Self:
        return cls.parse(read_bytes(Path(file)), str(file))

    @classmethod
    def parse(cls, text: bytes, file: str) -> Self:
        document = parse_document(text, file, parse_float=read_number)
        if (version := document.get("overlay") if isinstance(document, dict) else None) is None:
            raise InputError(f"{file}: not an OpenAPI Overlay, for it has no 'overlay' version")
        if not re.match(r"1\.[01]\b", str(version)):
            raise InputError(f"{file}: version {str(version)[:20]} is not supported; Overlay 1.0 and 1.1 are")
        try:
            return cls(file, convert(document, _OverlayDocument).actions)
        except ValidationError as error:
            raise InputError(f"{file}: {error}") from None


class Overlaid(str):
    """A contract's name that also carries the overlays to apply. It can be passed wherever a name can."""

    overlays: list[Overlay]
    idle: list[str]
    """A warning for each action that changed nothing. It is filled in when the contract is loaded."""

    def __new__(cls, name: object, overlays: Iterable[str | Path] = ()) -> Self:
        contract = super().__new__(cls, name)
        contract.overlays, contract.idle = list(map(Overlay.read, overlays)), []
        return contract

    def onto(self, name: object) -> Self:
        """Return another contract's name with the same overlays. The two share one `idle` list."""
        other = type(self)(name)
        other.overlays, other.idle = self.overlays, self.idle
        return other

    def applied(self, document: Any) -> Any:
        """Return a copy of the document with every action applied, in order."""
        holder = [_copy(document)]  # the list gives the root a parent, like every other node
        self.idle.clear()
        for name, actions in self.overlays:
            for number, action in enumerate(actions, 1):
                where = f"{name}: action {number}"
                _require_unicode(action, where)
                if not (places := _select(holder, action.target, where)):
                    self.idle.append(f"{where} matches nothing: {action.target}")
                elif action.remove:
                    _remove(holder, places, where)
                elif (update := _update_value(holder, action, where)) is UNSET:
                    self.idle.append(f"{where} has no 'update', 'copy' or 'remove'")
                else:
                    _merge_into(places, update, where)
            if nested_deeper(holder[0], _DEEPEST):
                raise InputError(f"{name}: it nests the contract deeper than the limit of {_DEEPEST} levels")
        return holder[0]


def _copy(value: Any) -> Any:
    """Copy a value. Unlike `deepcopy`, this separates the places that share a YAML alias."""
    if isinstance(value, dict):
        return {key: _copy(member) for key, member in value.items()}
    return list(map(_copy, value)) if isinstance(value, list) else value


def _select(holder: list[Any], query: str, where: str) -> list[tuple[Any, Any]]:
    """Return the parent and the key of each node that a JSONPath query selects, without repeats."""
    import jsonpath_rfc9535 as jsonpath

    environment = jsonpath.JSONPathEnvironment()
    environment.max_recursion_depth = _DEEPEST
    try:
        nodes = environment.find(query, holder[0])
    except (jsonpath.JSONPathError, RecursionError) as error:
        raise InputError(f"{where}: {query[:200]} is not RFC 9535 JSONPath ({error})") from None
    places = {}
    for node in nodes:
        parent: Any = holder
        *way, key = 0, *node.location
        for step in way:
            parent = parent[step]
        key = key % len(parent) if isinstance(key, int) else key
        places[id(parent), key] = parent, key
    return list(places.values())


def _remove(holder: list[Any], places: list[tuple[Any, Any]], where: str) -> None:
    # Later items are removed first, so that the other indexes stay valid.
    for parent, key in sorted(places, key=lambda place: -place[1] if isinstance(place[1], int) else 0):
        if parent is holder:
            raise InputError(f"{where} removes the whole contract")
        del parent[key]


def _update_value(holder: list[Any], action: Action, where: str) -> Any:
    if action.copy is UNSET:
        return action.update
    if len(sources := _select(holder, action.copy, where)) != 1:
        raise InputError(f"{where}: 'copy' must select one node, and selects {len(sources):,}")
    [(parent, key)] = sources
    return _copy(parent[key])


def _require_unicode(action: Action, where: str) -> None:
    try:
        json.dumps(astuple(action), ensure_ascii=False, default=str).encode()
    except UnicodeEncodeError:
        raise InputError(f"{where} holds a lone surrogate, which is not Unicode text") from None


def _merge_into(places: list[tuple[Any, Any]], update: Any, where: str) -> None:
    if len(kinds := sorted({_kind(parent[key]) for parent, key in places})) > 1:
        raise InputError(f"{where} selects {' and '.join(kinds)}, and its targets must be of one kind")
    for parent, key in places:
        is_one_item = isinstance(parent[key], list) and not isinstance(update, list)
        parent[key] = _merged(parent[key], _copy([update] if is_one_item else update), where)


def _merged(target: Any, update: Any, where: str, pointer: str = "") -> Any:
    """Merge an update into its target. The target is changed in place, since it may hold another target."""
    if _kind(target) != _kind(update):
        given = "an empty value" if update is None else _kind(update)
        place = f"{pointer[:200]} of its target" if pointer else "its target"
        raise InputError(
            f"{where} cannot merge {given} into {place}, which is {_kind(target)}; "
            "to replace it, remove it in an earlier action"
        )
    if isinstance(target, dict):
        for key, value in update.items():
            inner = f"{pointer}/{escape(key)}"
            target[key] = _merged(target[key], value, where, inner) if key in target else value
    elif isinstance(target, list):
        target += update
    else:
        return update
    return target


def _kind(value: Any) -> str:
    return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else "a primitive"
