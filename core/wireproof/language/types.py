"""The types of the rule language, and how they are read from the annotations of a subject class."""

import ast
import inspect
from collections.abc import Callable, Container
from functools import cache
from itertools import pairwise
from textwrap import dedent
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

from wireproof.errors import InputError
from wireproof.facts import CASELESS, RAW, Masked, Record, Spelling, Table, Unknown


class Type(Struct, frozen=True):
    """The type of a fact or an expression."""

    name: Literal["bool", "number", "text", "list", "table", "record", "nothing"]
    """`nothing` is the type of `none` and of the items of `[]`; it fits anywhere."""
    item: "Type | None" = None
    record: type[Record] | None = None
    choices: frozenset[str] = frozenset()
    """The possible values of a text that is declared as a `Literal`."""
    optional: bool = False
    raw: bool = False
    key: "Type | None" = None
    """The type of a table's keys. Keys are raw, since they often come from traffic even if entries do not."""
    caseless: bool = False
    mask: Callable[[str], str] | None = None
    """The function through which a raw name prints. A value that is computed from the name has none."""
    spelling: Callable[[str], str] | None = None
    """The function that says why a text can never equal a literal."""

    def __str__(self) -> str:
        if self.name == "nothing":
            return "none"
        name = f"{self.name} of {self.item}" if self.item else self.name
        return f"{name} or none" if self.optional else name

    @property
    def ignores_case(self) -> bool:
        return self.item.ignores_case if self.name == "list" and self.item else self.caseless

    @property
    def is_plain(self) -> bool:
        """True if values can be compared with `==` and written in a message."""
        return (
            self.item.is_plain if self.name == "list" and self.item else self.name not in ("table", "record")
        )


BOOL, NUMBER, TEXT, NOTHING = Type("bool"), Type("number"), Type("text"), Type("nothing")
_SCALARS: dict[Any, Type] = {
    bool: BOOL,
    int: NUMBER,
    float: NUMBER,
    str: TEXT,
    NoneType: replace(NOTHING, optional=True),
}


def type_of(constant: Any) -> Type:
    return _SCALARS[type(constant)]


def common(left: Type, right: Type) -> Type | None:
    """Return the type that holds the values of both, if there is one."""
    flags: dict[str, Any] = {"optional": left.optional or right.optional, "raw": left.raw or right.raw}
    if "nothing" in (left.name, right.name):
        return replace(right if left.name == "nothing" else left, mask=None, **flags)
    key = common(left.key, right.key) if left.key and right.key else None
    item = common(left.item, right.item) if left.item and right.item else None
    if (left.name, left.record) != (right.name, right.record) or (left.item and not item):
        return None
    choices = left.choices | right.choices if left.choices and right.choices else frozenset()
    caseless = left.caseless and right.caseless
    flags["spelling"] = left.spelling if left.spelling is right.spelling else None
    return replace(left, item=item, key=key, choices=choices, caseless=caseless, mask=None, **flags)


@cache
def fields_of(record: type[Record]) -> dict[str, Type]:
    """Return the type of each fact of a record, by name."""
    try:
        hints = get_type_hints(record, include_extras=True)
    except NameError as error:
        raise InputError(f"{record.__name__}: rules cannot read its annotations ({error})") from None
    names = [name for name in record.__struct_fields__ if name not in Record.__struct_fields__]
    return {name: _read_annotation(hints[name], f"{record.__name__}.{name}") for name in names}


def printable_facts(record: Record, among: Container[str] | None = None) -> dict[str, Any]:
    """Return the known facts of a record that a message could hold, as JSON values."""
    values = (
        (name, getattr(record, name))
        for name, declared in fields_of(type(record)).items()
        if declared.is_plain and not declared.raw and (among is None or name in among)
    )
    return {name: as_json(value) for name, value in values if _is_known(value)}


def _is_known(value: Any) -> bool:
    return all(map(_is_known, value)) if isinstance(value, tuple) else not isinstance(value, Unknown)


def as_json(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)  # subjects with 1.0 and 1 are equal, and either may be the one judged
    return list(map(as_json, value)) if isinstance(value, tuple) else value


def _read_annotation(hint: Any, field: str) -> Type:
    """Return the type that a Python annotation declares. `field` names it in an error."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _apply_marks(_read_annotation(arguments[0], field), arguments[1:])
    if origin in (Union, UnionType, Literal):
        read = _read_literal if origin is Literal else _read_annotation
        options = [read(argument, field) for argument in arguments if argument is not Unknown]
        merged: Type | None = NOTHING
        for option in options:
            merged = common(merged, option) if merged else None
        if merged:
            masks = {option.mask for option in options if option.name != "nothing"}
            return replace(merged, mask=masks.pop()) if len(masks) == 1 else merged
    elif origin is Table or (origin is tuple and arguments[1:] == (...,)):
        item = _read_annotation(arguments[0], field)
        kind: Any = "table" if origin is Table else "list"
        return Type(kind, item=item, key=replace(TEXT, raw=True) if origin is Table else None, raw=item.raw)
    elif hint in _SCALARS:
        return _SCALARS[hint]
    elif isinstance(hint, type) and issubclass(hint, Record):
        return Type("record", record=hint)
    raise InputError(f"{field}: rules cannot read a field of type {hint}")


def _apply_marks(declared: Type, marks: tuple[Any, ...]) -> Type:
    """Apply the marks of an `Annotated`. `Raw` covers the whole field; the others its text, keys or items."""
    if RAW in marks:
        declared = replace(declared, raw=True)
    part = "key" if declared.key else "item" if declared.item else None
    text = getattr(declared, part) if part else declared
    for mark in marks:
        if mark is CASELESS:
            text = replace(text, caseless=True)
        elif isinstance(mark, Masked):
            text = replace(text, raw=True, mask=mark.mask)
        elif isinstance(mark, Spelling):
            text = replace(text, spelling=mark.problem)
    if part == "item":
        return replace(declared, item=text, raw=declared.raw or text.raw)
    return replace(declared, key=text) if part else text


def _read_literal(value: Any, field: str) -> Type:
    return (
        Type("text", choices=frozenset([value]))
        if type(value) is str
        else _read_annotation(type(value), field)
    )


class Field(NamedTuple):
    """One fact of a subject kind, as `wireproof explain` describes it."""

    name: str
    type: str
    raw: bool
    description: str
    masked: bool = False
    """True if it is raw but prints when it is made of known words. For a table, this is about its keys."""


def describe_fields(
    record: type[Record], _within: tuple[type[Record], ...] = (), *, with_descriptions: bool = True
) -> list[Field]:
    """Return a subject kind's fields. The fields of a nested record follow it, under dotted names.

    Descriptions are read from the source, which is slow.
    """
    bases = reversed(record.__mro__) if with_descriptions else ()
    descriptions = {name: text for base in bases for name, text in _field_docstrings(base)}
    fields = []
    for name, declared in fields_of(record).items():
        shown = " | ".join(f'"{choice}"' for choice in sorted(declared.choices))
        shown = str(declared).replace("text", shown) if shown else str(declared)
        masked = bool((declared.key or declared).mask)
        fields.append(Field(name, shown, declared.raw or masked, descriptions.get(name, ""), masked))
        if (nested := (declared.item or declared).record) and nested not in (*_within, record):
            fields += [
                inner._replace(name=f"{name}.{inner.name}", raw=inner.raw or declared.raw)
                for inner in describe_fields(nested, (*_within, record), with_descriptions=with_descriptions)
            ]
    return fields


def _field_docstrings(record: type) -> list[tuple[str, str]]:
    """Return each field's name with the string below it. Python discards those, so this reads the source."""
    try:
        definition = ast.parse(dedent(inspect.getsource(record))).body[0]
    except (OSError, TypeError):  # a class with no source, such as `object`
        return []
    return [
        (ast.unparse(field.target), " ".join(str(below.value.value).split()))
        for field, below in pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign)
        and isinstance(below, ast.Expr)
        and isinstance(below.value, ast.Constant)
    ]
