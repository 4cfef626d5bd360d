"""A subject's printable facts as JSON values, and back."""

from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from msgspec import structs

from wireproof import Record, Table, Unknown, describe_fields
from wireproof_plugins.lib.base.pointers import last_step
from wireproof_plugins.lib.exchange_facts.subject import NOT_READ, ExchangeFacts
from wireproof_plugins.lib.matching.subjects import (
    OfExchange,
    Request,
    RequestBody,
    RequestValue,
    ResponseBody,
)
from wireproof_plugins.lib.schema.breaches import Breach, name_in
from wireproof_plugins.lib.schema.properties import ExtraProperty, Property

R = TypeVar("R", bound=Record)

_UNKNOWN, _CAUSE = "$unknown", "$cause"
_WITHHELD = Unknown("a suite keeps no traffic value", cause="withheld")
_NOT_STORED = Unknown("the suite does not hold this fact", cause="not-stored")
_UNTYPED = {"found": "", "observed": "a value"}


def stored(value: Any) -> Any:
    """Raw fields become unknown. Sites are left out, for no rule can read them."""
    if isinstance(value, Unknown):
        return {_UNKNOWN: value.reason, _CAUSE: value.cause} if value.cause else {_UNKNOWN: value.reason}
    if isinstance(value, Record):
        fields = _raw_by_field(type(value)).items()
        facts = {name: stored(_WITHHELD if is_raw else getattr(value, name)) for name, is_raw in fields}
        # Without what `restored` infers, a case keeps the id that earlier releases gave it.
        implied = _implied(type(value), facts)
        return {name: fact for name, fact in facts.items() if (name, fact) not in implied.items()}
    if isinstance(value, dict):
        return {name: stored(value[name]) for name in sorted(value)}
    if isinstance(value, str):
        return str(value)  # without the names that it masks
    return [stored(item) for item in value] if isinstance(value, tuple) else value


def restored(record: type[R], facts: dict[str, Any]) -> R:
    """A field that was added or retyped since the facts were stored reads as unknown."""
    hints = _hints(record)
    facts = _implied(record, facts) | facts
    fields: dict[str, Any] = {
        name: _read(facts[name], hints[name]) if name in facts else _NOT_STORED
        for name in _raw_by_field(record)
    }
    return record(**fields)


def _implied(record: type[Record], facts: dict[str, Any]) -> dict[str, Any]:
    """The stored form of the facts that the first suites lacked, as their other facts imply them."""
    implied: dict[str, Any] = {}
    if issubclass(record, OfExchange) and record is not Request:  # a preflight gave no other subject
        implied["preflight"] = False
    if issubclass(record, ExchangeFacts):
        later = (field.name for field in structs.fields(record) if field.default is NOT_READ)
        implied |= {name: stored(_WITHHELD if _raw_by_field(record)[name] else NOT_READ) for name in later}
    if issubclass(record, Request):
        implied |= {"near_path": None, "slashed_variable": None}
    if issubclass(record, RequestBody):  # no case of theirs is about it
        implied["extra_properties"] = []
    if issubclass(record, RequestValue | ResponseBody):
        implied |= {"undeclared": None, "presumed": None, "presumed_breaches": []}
    if issubclass(record, ResponseBody) and (extra := facts.get("unlisted")) is not None:
        if isinstance(extra, list):
            observations = {"others_described": False, "extended": False, "defective": False}
            extra = [each | observations if isinstance(each, dict) else each for each in extra]
        implied["extra_properties"] = extra
    if issubclass(record, ExtraProperty):
        implied |= _UNTYPED
    if isinstance(pointer := facts.get("pointer"), str):
        if issubclass(record, Property):
            implied["name"] = last_step(pointer)
        elif issubclass(record, Breach):
            implied["name"] = name_in(str(facts.get("keyword")), pointer)
    return implied


def _read(value: Any, hint: Any) -> Any:
    if isinstance(value, dict) and _UNKNOWN in value:
        return Unknown(str(value[_UNKNOWN]), cause=str(value.get(_CAUSE, "")))
    for option in _options(hint):
        kind, arguments = get_origin(option) or option, get_args(option)
        if kind is tuple and isinstance(value, list):
            return tuple(_read(item, arguments[0]) for item in value)
        if kind is Table and isinstance(value, dict):
            return Table({name: _read(item, arguments[0]) for name, item in value.items()})
        if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Record):
            return restored(kind, value)
        is_number = kind in (int, float) and type(value) in (int, float)
        if type(value) is kind or is_number or (kind is Literal and value in arguments):
            return value
    return _NOT_STORED


def _options(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Union, UnionType):
        for argument in get_args(hint):
            yield from _options(argument)
    else:
        yield hint


@cache
def _raw_by_field(record: type[Record]) -> dict[str, bool]:
    return {field.name: field.raw for field in describe_fields(record) if "." not in field.name}


_hints = cache(get_type_hints)
