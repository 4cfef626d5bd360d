"""Describes how a value breaks its schema, in words that quote the contract and never the value.

It also limits how many breaches are listed for one value. A shortened list says so, which fails the gate.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from wireproof import Cutoff, Record, Unknown
from wireproof_plugins.lib.base.json_values import escape, last_step
from wireproof_plugins.lib.base.names import NAMES_KEPT, printable_name
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.schema.model import Schema

_LONGEST_QUOTE = 60
_KEYWORDS_NAMING_A_PROPERTY = "required", "dependentRequired", "additionalProperties", "unevaluatedProperties"
# Each keyword maps to what was expected, with `{}` for the keyword's value, and what was observed.
_WORDING = {
    "minimum": ("at least {}", "a smaller number"),
    "maximum": ("at most {}", "a larger number"),
    "exclusiveMinimum": ("more than {}", "a number that is not"),
    "exclusiveMaximum": ("less than {}", "a number that is not"),
    "multipleOf": ("a multiple of {}", "a number that is not"),
    "minLength": ("at least {} characters", "a shorter string"),
    "maxLength": ("at most {} characters", "a longer string"),
    "pattern": ("a string matching {}", "a string that does not"),
    "minItems": ("at least {} items", "fewer"),
    "maxItems": ("at most {} items", "more"),
    "uniqueItems": ("unique items", "a repeated item"),
    "contains": ("an item that fits 'contains'", "none"),
    "minContains": ("at least {} items that fit 'contains'", "fewer"),
    "maxContains": ("at most {} items that fit 'contains'", "more"),
    "minProperties": ("at least {} properties", "fewer"),
    "maxProperties": ("at most {} properties", "more"),
    "propertyNames": ("property names that fit 'propertyNames'", "one that does not"),
    "unevaluatedItems": ("no further items", "more"),
    "const": ("{}", "another value"),
    "not": ("a value that 'not' allows", "one that it rules out"),
}


class Breach(Record, frozen=True):
    """One way in which a value breaks its schema."""

    pointer: str
    """Where in the value. `*` stands for any array index, and any key that the contract does not name."""
    keyword: str
    """The schema's keyword that is broken, or `syntax` if the value does not parse."""
    found: str
    """The JSON type of what is there, or `absent`."""
    expected: str
    """What the keyword asks for, and where."""
    observed: str
    """What is there instead, described and never quoted."""
    name: str = ""
    """The property that is missing or not allowed, as the pointer ends; else empty."""
    declared_types: tuple[str, ...] = ()
    """The JSON types that the schema with the broken keyword names."""


def breach(schema: Schema, keyword: str, pointer: str, found: str, expected: str, observed: str) -> Breach:
    """Build a breach of one keyword, located where the contract wrote that keyword."""
    return Breach(
        pointer,
        keyword,
        found,
        expected + " at " + pointer if pointer else expected,
        observed,
        name_in(keyword, pointer),
        tuple(schema.assertions.get("type", ())),
        site=schema.site_of(keyword),
    )


def at_place(breach: Breach, place: Schema) -> Breach:
    """Move the site of a breach by a null to `place`, the schema written directly for that value.

    That is where null should be allowed. Allowing it in a shared definition would loosen every use.
    """
    own, site = place.node.site, breach.site
    is_within = site and site.file == own.file and f"{site.pointer}/".startswith(f"{own.pointer}/")
    return breach if breach.found != "null" or is_within else replace(breach, site=own)


def name_in(keyword: str, pointer: str) -> str:
    """Return the property that a breach is about, or "" if its keyword is not about one."""
    return last_step(pointer) if keyword in _KEYWORDS_NAMING_A_PROPERTY else ""


def union_breach(schema: Schema, keyword: str, pointer: str, found: str, *, fits_several: bool) -> Breach:
    """Build the breach for a value that fits no branch of a union, or several branches of a `oneOf`."""
    expected = (
        f"{'exactly one' if keyword == 'oneOf' else 'one'} of {len(schema.parts[keyword])} alternatives"
    )
    observed = f"a value that fits {'several' if fits_several else 'none'}"
    return breach(schema, keyword, pointer, found, expected, observed)


def describe(
    schema: Schema, keyword: str, pointer: str, found: str, names: Iterable[str] = ()
) -> list[Breach]:
    """Return the breaches of a keyword by a value of the JSON type `found`.

    `names` are the missing or forbidden properties, each of which is a breach of its own.
    """
    if keyword in ("required", "dependentRequired"):
        return [
            breach(schema, keyword, f"{pointer}/{escape(name)}", "absent", "a value", "absent")
            for name in names
        ]
    if keyword in ("additionalProperties", "unevaluatedProperties"):
        words = "no property", "one that the object does not allow"
        return [
            replace(breach(schema, keyword, pointer + "/" + name, "", *words), name=name)
            for name in sorted(set(map(printable_name, names)))
        ]
    limit = schema.assertions.get(keyword)
    if keyword == "type":
        has_fraction = found == "number" and "integer" in schema.assertions["type"]
        words = " or ".join(schema.assertions["type"]), "number with a fraction" if has_fraction else found
    elif keyword == "enum":
        words = (
            f"one of {some_of([_quoted(option) for option in schema.assertions['enum']], 8)}",
            "null" if found == "null" else f"another {found}",
        )
    elif "format" in (keyword, schema.sources.get(keyword)):
        words = f"format {schema.written['format']}", f"a {found} that does not fit it"
    elif schema.node.value is False:
        words = "no value", found
    else:
        expected, observed = _WORDING.get(keyword, (f"a value that fits '{keyword}'", "one that does not"))
        words = (
            expected.format(schema.written["pattern"] if keyword == "pattern" else _quoted(limit)),
            observed,
        )
    return [breach(schema, keyword, pointer, found, *words)]


def _quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


R = TypeVar("R", bound=Record)

_BREACHES_KEPT = 5_000
_TO_SEE_THE_REST = "Fix what is listed, and run again to see the rest"
TOO_MANY_NAMES = Cutoff(
    f"more than {NAMES_KEPT} undeclared names are in one place; the rest are capped",
    cause="too-many-names",
    fix=_TO_SEE_THE_REST,
)
_TOO_MANY_BREACHES = Cutoff(
    f"one value has more than {_BREACHES_KEPT:,} distinct errors; the rest are capped",
    cause="too-many-faults",
    fix=_TO_SEE_THE_REST,
)


def within_limits(ordered: Sequence[R], undeclared: Callable[[R], str] = lambda _: "") -> tuple[R, ...]:
    """Keep as many records as the limits allow, and mark them if any were dropped.

    `undeclared` returns a record's pointer if that ends in a name taken from traffic. Such names have a lower
    limit, for each object.
    """
    if len(ordered) <= NAMES_KEPT:
        return tuple(ordered)
    kept, why = [], None
    names: dict[str, set[str]] = {}
    for record in ordered:
        if pointer := undeclared(record):
            beside = names.setdefault(pointer.rpartition("/")[0], set())
            if pointer not in beside and len(beside) == NAMES_KEPT:
                why = TOO_MANY_NAMES
                continue
            beside.add(pointer)
        kept.append(record)
    return partial_list(kept[:_BREACHES_KEPT], _TOO_MANY_BREACHES if len(kept) > _BREACHES_KEPT else why)


def partial_list(records: Iterable[R], why: Unknown | None) -> tuple[R, ...]:
    """Mark the records as an incomplete list, if `why` gives a reason. An earlier limit is not replaced."""
    if why is None:
        return tuple(records)
    return tuple(
        record if isinstance(record.and_more, Cutoff) else replace(record, and_more=why) for record in records
    )
