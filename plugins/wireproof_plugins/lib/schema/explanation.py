"""The keywords that a value breaks, and which branch of a union it was meant for."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from types import NoneType
from typing import Any

from jsonschema_rs import JsonTextValidator, ValidationErrorKind
from msgspec import Struct
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.names import printable_keys
from wireproof_plugins.lib.schema.breaches import Breach, at_place, breach, describe, json_type, union_breach
from wireproof_plugins.lib.schema.checks import GARBLE, Branches, SchemaCheck, SchemaChecks
from wireproof_plugins.lib.schema.compiled import compile_schema, encode, shared_validator
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.translation import Compiled, Origin

FITS_SEVERAL, FITS_NONE = "fits several", "fits none"
_TELLING = {"type": 0, "const": 1, "enum": 1}
"""Keywords that rule a branch out, and how far below the value they must fail to do so."""


class KeywordFailure(Struct, frozen=True, cache_hash=True):
    """It holds nothing of the value but its type, so the same fault in many items is one failure."""

    schema: Schema
    keyword: str
    pointer: str
    found: str
    detail: str = ""
    """The property that is missing or forbidden. Of a union: how many branches fit, or the types wanted."""
    doubt: Unknown | None = None
    """Why this proves nothing."""
    within: tuple["KeywordFailure", ...] = ()
    """Of a union: the failures of the branch that was meant."""
    place: Schema | None = None
    """Of a null: the schema that is written for it."""
    occurrence: int = 0
    """Tells wrong constants apart, for their number says how far a branch is from a value."""

    def as_breach(self) -> Breach:
        schema, keyword, pointer, found, detail = (
            self.schema,
            self.keyword,
            self.pointer,
            self.found,
            self.detail,
        )
        if keyword not in ("anyOf", "oneOf"):
            [described] = describe(schema, keyword, pointer, found, [detail])
        elif detail in (FITS_SEVERAL, FITS_NONE):
            described = union_breach(schema, keyword, pointer, found, fits_several=detail == FITS_SEVERAL)
        else:
            described = breach(schema, keyword, pointer, found, detail, found)
        return at_place(described, self.place) if self.place else described


Failures = dict[KeywordFailure, None]
"""A set that keeps its order."""
Meant = set[tuple[Schema, int]]
"""The branches that were meant, each with the `id` of the part of a value that fails it."""


def innermost(failures: Iterable[KeywordFailure]) -> Failures:
    """With each union replaced by the branch that was meant."""
    found: Failures = {}
    for each in failures:
        if not each.within:
            found[replace(each, occurrence=0) if each.occurrence else each] = None
        for inner in each.within:
            found[replace(inner, place=each.place) if each.place else inner] = None
    return found


def has_type_and_tags(failures: Failures, pointer: str) -> bool:
    """Whether the value has the type and the constants that a branch asks for."""
    depth = pointer.count("/")
    for each in failures:
        if each.keyword in _TELLING and each.pointer.count("/") == depth + _TELLING[each.keyword]:
            return False
    return True


def types_wanted(failures: Iterable[KeywordFailure], pointer: str) -> list[str]:
    """The types that a branch asks for, if the value itself is of another."""
    wrong = (each for each in failures if each.keyword == "type" and each.pointer == pointer)
    return next((each.schema.assertions["type"] for each in wrong), [])


def nearest_branch(origin: Origin, value: Any, pointer: str, failures: dict[int, Failures]) -> int | None:
    """By the value's constants, then its properties, then the fewest faults. `None` if two are as near."""
    if len(failures) == 1:
        return next(iter(failures))
    depth = pointer.count("/") + 1

    def distance(index: int) -> tuple[int, int, int]:
        some, listed = failures[index], origin.branches[index].schema.property_names
        shared = len(listed & value.keys()) if isinstance(value, dict) else 0
        wrong_tags = sum(
            each.keyword in ("const", "enum") and each.pointer.count("/") == depth for each in some
        )
        return wrong_tags, -shared, len({(each.pointer, each.keyword) for each in some})

    first, second, *_ = sorted((distance(index), index) for index in failures)
    return first[1] if first[0] < second[0] else None


Values = list[Any]

RUNAWAY = Unknown("a pattern of the contract takes too long on this value", cause="runaway")
MOST_RUNAWAYS = 100
_GARBLED = Unknown("the recorder replaced characters that it could not decode", cause="explanation-garbled")
_ABOUT_CHARACTERS = ("pattern", "format", "enum", "const", "minLength", "maxLength")


class Explainer:
    """For one compiled schema."""

    def __init__(self, compiled: Compiled, checks: SchemaChecks) -> None:
        self.compiled, self.checks = compiled, checks
        definitions = compiled.document["$defs"]
        self.branches: Callable[[SchemaCheck], Branches] = cache(lambda check: Branches(check.origin, checks))
        self.wholes: Callable[[SchemaCheck], list[JsonTextValidator]] = cache(
            lambda check: [compile_schema(each | {"$defs": definitions}) for each in check.wholes]
        )


class Explanation:
    """Of one decoded value. Each method takes the parts at one pointer, and adds what it finds to `out`."""

    def __init__(self, explainer: Explainer, value: Any) -> None:
        self._are_valid, self._named = explainer.compiled.accepts, explainer.checks.named
        self._wholes, self._branches = explainer.wholes, explainer.branches
        self._known: dict[tuple[Any, ...], Failures] = {}
        self._encoded: tuple[Values, bytes] = [], b"[]"
        self._runaways = 0
        self.gave_up = False
        self.meant: Meant = set()
        out: Failures = {}
        self._step(self._named(explainer.compiled.root), [value], "", out)
        self.failures = list(innermost(out))

    def _text(self, values: Values) -> bytes:
        if values is not self._encoded[0]:
            self._encoded = values, encode(values)
        return self._encoded[1]

    def _accepts(self, name: str, values: Values) -> bool:
        return self._are_valid(name, self._text(values))

    def _of_definition(self, name: str, values: Values, pointer: str) -> Failures:
        # Remembered, for alternatives that overlap would take exponential time.
        if (found := self._known.get(key := (name, pointer, *map(id, values)))) is None:
            self._visit(self._named(name), values, pointer, found := {})
            self._known[key] = found
        return found

    def _step(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        """Visit values with the schema that is written for them."""
        if (kinds := set(map(type, values))) <= check.passes:
            return
        if NoneType in kinds:
            found: Failures = {}
            self._visit(check, [None], pointer, found)
            out |= {replace(each, place=check.schema): None for each in found}
            values = [each for each in values if each is not None]
        if values:
            self._visit(check, values, pointer, out)

    def _visit(self, check: SchemaCheck, values: Values, pointer: str, whole: Failures) -> None:
        if self.gave_up or not check.node:
            return
        out: Failures = {}
        if check.target:
            if not self._accepts(check.target, values):
                out = self._of_definition(check.target, values, pointer)
        elif check.union:
            self._union(check, values, pointer, out)
        elif "if" in check.node:
            self._conditional(check, values, pointer, out)
        else:
            kinds = set(map(type, values))
            if check.asserts_more or not kinds <= check.types:
                self._assertions(check, values, pointer, out)
            if dict in kinds:
                self._members(check, values if len(kinds) == 1 else _only(dict, values), pointer, out)
            if list in kinds:
                self._items(check, _only(list, values), pointer, out)
            for each in check.together:
                self._visit(each, values, pointer, out)
        if out:
            whole |= _excused(out, check, pointer) if check.contradictions else out

    def _conditional(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        test, sides = check.condition, (Values(), Values())
        for value in values:
            sides[self._accepts(test, [value]) if isinstance(test, str) else test(encode(value))].append(
                value
            )
        if check.doubt is None:
            for consequence, side in zip(check.consequences, sides, strict=True):
                if side:
                    self._visit(consequence, side, pointer, out)
        elif sides[False]:
            out[KeywordFailure(check.schema, "", pointer, "", doubt=check.doubt)] = None

    def _assertions(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        node, schema = check.node, check.schema
        for value in values:
            if type(value) not in check.types:
                found = json_type(value)
                # Only the validator can tell that `1.0` is an integer.
                if found != "number" or not shared_validator({"type": node["type"]}).is_valid(encode(value)):
                    out[KeywordFailure(schema, "type", pointer, found)] = None
        for keyword, validator in check.assertions:
            for value in () if validator.is_valid(self._text(values)) else values:
                if not (self.gave_up or validator.is_valid(text := encode([value]))):
                    doubt = self._doubt(keyword, value, validator, text)
                    each = id(value) if keyword in ("const", "enum") else 0
                    out[
                        KeywordFailure(
                            schema, keyword, pointer, json_type(value), doubt=doubt, occurrence=each
                        )
                    ] = None
        for value in values if "not" in node else ():
            if not check.negated or self._accepts(check.negated, [value]):
                out[KeywordFailure(schema, "not", pointer, json_type(value))] = None
        for validator, value in product(self._wholes(check), values) if check.wholes else ():
            for error in validator.iter_errors(encode(value)):
                keyword, kind = str(error.evaluation_path[0]), error.kind
                has_names = isinstance(kind, ValidationErrorKind.UnevaluatedProperties)
                for name in printable_keys(dict.fromkeys(kind.value)) if has_names else [""]:
                    out[KeywordFailure(schema, keyword, pointer, json_type(value), name)] = None

    def _doubt(self, keyword: str, value: Any, validator: JsonTextValidator, text: bytes) -> Unknown | None:
        if keyword == "pattern":
            [error] = validator.iter_errors(text)
            if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
                self._runaways += 1
                self.gave_up = self._runaways >= MOST_RUNAWAYS
                return RUNAWAY
        is_garbled = keyword in _ABOUT_CHARACTERS and isinstance(value, str) and GARBLE in value
        return _GARBLED if is_garbled else None

    def _members(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        node, listed, schema = check.node, check.properties, check.schema
        for value in values:
            if not value.keys() >= check.required:
                for name in check.required - value.keys():
                    out[KeywordFailure(schema, "required", pointer, "object", name)] = None
        for given, needed in node["dependentRequired"].items() if "dependentRequired" in node else ():
            for name in {name for value in values if given in value for name in needed if name not in value}:
                out[KeywordFailure(schema, "dependentRequired", pointer, "object", name)] = None
        for name, (step, part) in listed.items():
            passes = part.passes
            if column := [
                value[name] for value in values if name in value and type(value[name]) not in passes
            ]:
                self._step(part, column, pointer + step, out)
        if "additionalProperties" in node or "patternProperties" in node:
            self._unlisted(check, values, pointer, out)

    def _unlisted(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        names = {name for value in values for name in value}
        groups = [
            (part, {name for name in names if matches(encode(name))}) for matches, part in check.patterned
        ]
        others = names.difference(check.properties, *(matching for _, matching in groups))
        if check.node.get("additionalProperties") is False:
            for name in set(printable_keys(dict.fromkeys(others))):
                out[KeywordFailure(check.schema, "additionalProperties", pointer, "object", name)] = None
        for part, own in (*groups, (check.others, others)):
            column = [child for value in values for name, child in value.items() if name in own]
            self._step(part, column, f"{pointer}/*", out)

    def _items(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        for index, part in enumerate(check.leading):
            self._step(
                part, [value[index] for value in values if index < len(value)], f"{pointer}/{index}", out
            )
        if "items" in check.node:
            rest = [item for value in values for item in value[len(check.leading) :]]
            self._step(check.items, rest, f"{pointer}/*", out)

    def _union(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        branches = self._branches(check)
        groups: dict[tuple[frozenset[int], int | None], Values] = {}
        for value in values:
            groups.setdefault((branches.possible(value), branches.named(value)), []).append(value)
        for (possible, named), group in groups.items():
            # Most often, a value's type and constants leave one branch.
            if len(possible) == 1 and (named is None or named in possible):
                [index] = possible
                found = self._of_definition(branches.names[index], group, pointer)
                if has_type_and_tags(found, pointer) and all(each.doubt is None for each in innermost(found)):
                    if found:
                        out[self._as_meant(check, index, group, pointer, found)] = None
                    continue
            for value in group:
                if not self.gave_up and (
                    failure := self._alone(check, [value], pointer, sorted(possible), named)
                ):
                    out[failure] = None

    def _alone(
        self, check: SchemaCheck, one: Values, pointer: str, possible: list[int], meant: int | None
    ) -> KeywordFailure | None:
        """How one value fails a union. `meant` is the branch that a discriminator names."""
        names, rivals = self._branches(check).names, self._branches(check).rivals
        where = check.schema, check.union, pointer, json_type(one[0])
        if any(self._accepts(names[index], one) for index in possible):
            fitting = sum(self._accepts(rivals[index], one) for index in possible) if rivals else 1
            return KeywordFailure(*where, FITS_SEVERAL) if fitting > 1 else None
        tried = {}
        for index in possible:
            tried[index] = found = self._of_definition(names[index], one, pointer)
            doubts = [each.doubt for each in innermost(found)]
            if self.gave_up or None not in doubts:  # it may fit after all
                return KeywordFailure(
                    *where, doubt=next((each for each in doubts if each is not None), RUNAWAY)
                )
        if meant is None:
            if not (
                near := {index: each for index, each in tried.items() if has_type_and_tags(each, pointer)}
            ):
                tried = {index: self._of_definition(name, one, pointer) for index, name in enumerate(names)}
                near = {index: each for index, each in tried.items() if not types_wanted(each, pointer)}
            if not near:
                wanted = dict.fromkeys(
                    name for each in tried.values() for name in types_wanted(each, pointer)
                )
                return KeywordFailure(*where, " or ".join(wanted))
            if (meant := nearest_branch(check.origin, one[0], pointer, near)) is None:
                return KeywordFailure(*where, FITS_NONE)
        return self._as_meant(check, meant, one, pointer, self._of_definition(names[meant], one, pointer))

    def _as_meant(
        self, check: SchemaCheck, index: int, values: Values, pointer: str, found: Failures
    ) -> KeywordFailure:
        self.meant.update(product([check.origin.branches[index].schema], map(id, values)))
        doubt = None if found else RUNAWAY  # only a search that gave up finds nothing
        return KeywordFailure(
            check.schema, check.union, pointer, "", FITS_NONE, doubt, tuple(innermost(found))
        )


def _only(kind: type, values: Values) -> Values:
    return [each for each in values if type(each) is kind]


def _excused(failures: Failures, check: SchemaCheck, pointer: str) -> Failures:
    """Where no value could conform, that this one does not is the contract's fault."""
    for step, contradiction in check.contradictions.items():
        place = pointer + step
        kept = {each: None for each in failures if not f"{each.pointer}/".startswith(f"{place}/")}
        if len(kept) < len(failures):
            failures = kept | {KeywordFailure(check.schema, "", place, "", doubt=contradiction.doubt): None}
    return failures
