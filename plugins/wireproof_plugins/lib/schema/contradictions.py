"""Finds schemas that no value can conform to. Every contradiction found is real, but some are missed."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, product
from math import ceil, floor
from typing import NamedTuple

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import escape
from wireproof_plugins.lib.base.numbers import exact
from wireproof_plugins.lib.schema.compiled import encode, shared_validator
from wireproof_plugins.lib.schema.keywords import TYPES
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.nodes import defect

_ALL_TYPES = frozenset(TYPES)
_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_DEMANDS = {"minimum", "exclusiveMinimum", "required", *(least for least, _ in _SIZES.values())}
"""Without one of these keywords, some value of each type conforms."""
_UPPER_BOUNDS = {"maximum", "exclusiveMaximum", *(most for _, most in _SIZES.values())}
"""A demand can only clash with one of these keywords, or with a schema that forbids other properties."""


class Contradiction(NamedTuple):
    """A reason why no value conforms to a schema."""

    schema: Schema
    keyword: str
    """One of the keywords that conflict."""
    problem: str
    """A description of the conflict, which quotes only the contract."""

    @property
    def site(self) -> Site:
        return self.schema.site_of(self.keyword)

    @property
    def unknown(self) -> Unknown:
        return defect(
            f"no value can meet #{self.schema.node.pointer}, for {self.problem}",
            f"contradiction {self.schema.node.pointer}",
            self.site,
        )


def contradiction(*schemas: Schema) -> Contradiction | None:
    """Return why no value conforms to all of the schemas, ignoring a null that `nullable` allows.

    `false` and `not: {}` refuse every value on purpose, and are not contradictions.
    """
    return _first_contradiction(in_place(schemas, certain=True))


def _first_contradiction(members: list[Schema]) -> Contradiction | None:
    try:
        return next(chain(_contradictions(members), _unions_that_fit_nothing(members)), None)
    except ValueError:  # the validator refuses a constant, such as half a surrogate pair
        return None


def contradictions_in(schema: Schema) -> dict[str, Contradiction]:
    """Return the contradictions in a schema, by pointer into the value.

    That is the schema's own, or else those between schemas that list the same property.
    """
    members = in_place([schema], certain=True)
    if own := _first_contradiction(members):
        return {"": own}
    lists = [member.parts["properties"] for member in members if "properties" in member.parts]
    if len(lists) < 2:
        return {}
    listing: dict[str, list[Schema]] = {}
    for properties in lists:
        for name, part in properties.items():
            listing.setdefault(name, []).append(part)
    shared = ((name, contradiction(*parts)) for name, parts in listing.items() if len(parts) > 1)
    return {f"/{escape(name)}": found for name, found in shared if found}


def _contradictions(members: list[Schema]) -> Iterator[Contradiction]:
    types, asserted = _ALL_TYPES, set[str]()
    for member in members:
        asserted.update(member.assertions)
        if (named := member.assertions.get("type")) is not None:
            types = types.intersection([*named, "integer"] if "number" in named else named)
            if not types:
                yield Contradiction(member, "type", "the schemas beside it allow none of its types")
    for keyword in ("enum", "const"):
        if keyword in asserted:
            member = _asserting(keyword, members)[0]
            options = member.assertions["enum"] if keyword == "enum" else [member.assertions["const"]]
            accepts = shared_validator({"allOf": [other.assertions for other in members]}).is_valid
            if not any(accepts(encode(option)) for option in options):
                yield Contradiction(member, keyword, f"other keywords refuse all that its '{keyword}' allows")
    if not asserted.isdisjoint(_DEMANDS) and (asserted & _UPPER_BOUNDS or any(map(_is_closed, members))):
        reasons = [next(_contradictions_for_type(name, members), None) for name in sorted(types)]
        yield from filter(None, reasons) if all(reasons) else ()
    for member in members:
        if branches := member.parts.get("oneOf"):
            written = [encode(branch.node.value) for branch in branches]
            if all(written.count(text) > 1 for text in written):
                yield Contradiction(member, "oneOf", "each of its alternatives is there twice")


def _unions_that_fit_nothing(members: list[Schema]) -> Iterator[Contradiction]:
    """Yield each union all of whose alternatives contradict the schemas that apply with it."""
    for member, keyword in product(members, ("oneOf", "anyOf")):
        if branches := member.parts.get(keyword):
            together = (in_place([*members, branch], certain=True) for branch in branches)
            if all(any(_contradictions(schemas)) for schemas in together):
                yield Contradiction(
                    member, keyword, "each of its alternatives conflicts with the other keywords"
                )


def _contradictions_for_type(name: str, members: list[Schema]) -> Iterator[Contradiction]:
    """Yield the reasons why no value of the named JSON type conforms."""
    if name in ("integer", "number"):
        for low, high in product(("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            yield from _crossed_bounds(low, high, members, whole=name == "integer")
    elif name in _SIZES:
        yield from _crossed_bounds(*_SIZES[name], members, whole=True)
    if name == "object" and (closed := list(filter(_is_closed, members))):
        required = sorted(
            {name for schema in _asserting("required", members) for name in schema.assertions["required"]}
        )
        for member, needed in product(closed, required):
            if needed not in member.parts.get("properties", ()):
                yield Contradiction(
                    member, "additionalProperties", f"it forbids '{needed}', which is required"
                )


def _crossed_bounds(low: str, high: str, members: list[Schema], *, whole: bool) -> Iterator[Contradiction]:
    """Yield the pairs of bounds that leave no number between them, or no integer if `whole` is set."""
    above, below = low.startswith("exclusive"), high.startswith("exclusive")
    for lower, upper in product(_asserting(low, members), _asserting(high, members)):
        least, most = exact(lower.assertions[low]), exact(upper.assertions[high])
        if whole:
            least = Fraction(floor(least) + 1 if above else ceil(least))
            most = Fraction(ceil(most) - 1 if below else floor(most))
        if least > most or (least == most and not whole and (above or below)):
            problem = f"nothing lies between '{lower.source_of(low)}' and '{upper.source_of(high)}'"
            yield Contradiction(lower, low, problem)


def _is_closed(schema: Schema) -> bool:
    others = schema.parts.get("additionalProperties")
    is_false = others is not None and others.node.value is False
    return is_false and "patternProperties" not in schema.parts and not schema.has_unread_parts


def _asserting(keyword: str, members: list[Schema]) -> list[Schema]:
    return [member for member in members if keyword in member.assertions]
