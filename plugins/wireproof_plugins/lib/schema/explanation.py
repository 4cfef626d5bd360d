"""Explains why a value fails its schema, by finding every distinct keyword that it breaks.

The validator's own list of errors is eager, quotes each value, and takes exponential time in nested unions.
So it is only asked yes or no: at each `$ref`, to skip what conforms, and for single keywords. All the parts
that share a pointer, such as one property of a page's items, go through the schema together.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import product
from types import NoneType
from typing import Any

from jsonschema_rs import JsonTextValidator, ValidationErrorKind
from msgspec import Struct
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import json_type
from wireproof_plugins.lib.base.names import printable_keys
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.schema.breaches import Breach, at_place, breach, describe, union_breach
from wireproof_plugins.lib.schema.checks import REPLACEMENT_CHARACTER, Branches, SchemaCheck, SchemaChecks
from wireproof_plugins.lib.schema.compiled import encode, shared_validator
from wireproof_plugins.lib.schema.definitions import CompiledDefinitions
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.translation import Origin

FITS_SEVERAL, FITS_NONE = "fits several", "fits none"
_DECISIVE_KEYWORDS = {"type": 0, "const": 1, "enum": 1}
"""The keywords that rule out a union's branch, and how many levels below the value each must fail."""


class KeywordFailure(Struct, frozen=True, cache_hash=True):
    """One failed keyword. It keeps only the value's type, so the same failure in many items is one."""

    schema: Schema
    keyword: str
    pointer: str
    found: str
    detail: str = ""
    """The missing or forbidden property. For a union, how many branches fit, or the types that it allows."""
    unknown: Unknown | None = None
    """Why the failure is not proof of a breach, if it is not."""
    within: tuple["KeywordFailure", ...] = ()
    """For a union, the failures of the branch that the value was meant for."""
    place: Schema | None = None
    """For a null, the schema that is written directly for that value."""
    union: "KeywordFailure | None" = None
    """For a property that every branch requires, the failure of the union, which 0.2.0 reported instead."""
    occurrence: int = 0
    """Keeps wrong constants distinct, because their number measures how far a value is from a branch."""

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
        if self.union:
            described = replace(described, formerly=self.union.as_breach())
        return at_place(described, self.place) if self.place else described


Failures = dict[KeywordFailure, None]
"""An ordered set of failures."""
Meant = set[tuple[Schema, int]]
"""The union branches that were meant but not met, each with the `id()` of the value that failed it."""


def innermost(failures: Iterable[KeywordFailure]) -> Failures:
    """Replace each failure of a union with the failures of the branch that was meant."""
    found: Failures = {}
    for failure in failures:
        if not failure.within:
            found[replace(failure, occurrence=0) if failure.occurrence else failure] = None
        for inner in failure.within:
            found[replace(inner, place=failure.place) if failure.place else inner] = None
    return found


def has_type_and_tags(failures: Failures, pointer: str) -> bool:
    """True if the failures leave the value's type and its constant properties unchallenged."""
    depth = pointer.count("/")
    for failure in failures:
        if (
            failure.keyword in _DECISIVE_KEYWORDS
            and failure.pointer.count("/") == depth + _DECISIVE_KEYWORDS[failure.keyword]
        ):
            return False
    return True


def types_wanted(failures: Iterable[KeywordFailure], pointer: str) -> list[str]:
    """Return the types that a branch allows if the value has another type, and otherwise nothing."""
    wrong = (failure for failure in failures if failure.keyword == "type" and failure.pointer == pointer)
    return next((failure.schema.assertions["type"] for failure in wrong), [])


def nearest_branch(origin: Origin, value: Any, pointer: str, failures: dict[int, Failures]) -> int | None:
    """Return the branch that the value comes closest to, or `None` if two are equally close.

    Branches are ranked by wrong constants, then by shared property names, then by number of failures.
    """
    if len(failures) == 1:
        return next(iter(failures))
    depth = pointer.count("/") + 1

    def distance(index: int) -> tuple[int, int, int]:
        some, listed = failures[index], origin.branches[index].schema.property_names
        shared = len(listed & value.keys()) if isinstance(value, dict) else 0
        wrong_tags = sum(
            failure.keyword in ("const", "enum") and failure.pointer.count("/") == depth for failure in some
        )
        return wrong_tags, -shared, len({(failure.pointer, failure.keyword) for failure in some})

    first, second, *_ = sorted((distance(index), index) for index in failures)
    return first[1] if first[0] < second[0] else None


def absent_from_all(branches: Iterable[Failures], pointer: str) -> Iterable[KeywordFailure]:
    """Return the first branch's failures for the properties that the value lacks and each branch requires."""
    first, *others = (
        {
            failure.detail: failure
            for failure in innermost(failures)
            if (failure.keyword, failure.pointer) == ("required", pointer)
        }
        for failures in branches
    )
    return [first[name] for name in sorted(set(first).intersection(*others))]


Values = list[Any]

SLOW_PATTERN = Unknown(
    "a pattern of the contract takes too long on this value",
    cause="runaway",
    fix="Simplify the pattern, for example by removing a repeat inside a repeat",
)
MOST_SLOW_MATCHES, _BREACHES_REMEMBERED = 100, 1024
_GARBLED = Unrecorded(
    "the recorder replaced characters that it could not decode", cause="explanation-garbled"
)
_ABOUT_CHARACTERS = ("pattern", "format", "enum", "const", "minLength", "maxLength")


class Explainer:
    """What all the explanations for one translation share."""

    def __init__(self, compiled: CompiledDefinitions, checks: SchemaChecks) -> None:
        self.compiled, self.checks = compiled, checks
        self.as_breach = lru_cache(_BREACHES_REMEMBERED)(KeywordFailure.as_breach)
        self.branches: Callable[[SchemaCheck], Branches] = cache(lambda check: Branches(check.origin, checks))


class Explanation:
    """The failures of one decoded value.

    Each `_visit` and `_check` method takes all the values at one pointer, and adds their failures to `out`.
    """

    def __init__(self, explainer: Explainer, root: str, value: Any) -> None:
        self._are_valid, self._named = explainer.compiled.accepts, explainer.checks.named
        self._branches = explainer.branches
        self._known: dict[tuple[Any, ...], Failures] = {}
        self._encoded: tuple[Values, bytes] = [], b"[]"
        self._slow_matches = 0
        self.gave_up = False
        """True if too many patterns were slow, so that the failures are incomplete."""
        self.meant: Meant = set()
        out: Failures = {}
        self._visit_child(self._named(root), [value], "", out)
        self.failures = list(innermost(out))

    def _as_json(self, values: Values) -> bytes:
        if values is not self._encoded[0]:
            self._encoded = values, encode(values)
        return self._encoded[1]

    def _accepts(self, name: str, values: Values) -> bool:
        return self._are_valid(name, self._as_json(values))

    def _failures_of_definition(self, name: str, values: Values, pointer: str) -> Failures:
        # Without this cache, overlapping alternatives would take exponential time.
        if (found := self._known.get(key := (name, pointer, *map(id, values)))) is None:
            self._visit(self._named(name), values, pointer, found := {})
            self._known[key] = found
        return found

    def _visit_child(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        """Visit values with the schema written directly for them, which is where a null is reported."""
        if (kinds := set(map(type, values))) <= check.passes:
            return
        if NoneType in kinds:
            found: Failures = {}
            self._visit(check, [None], pointer, found)
            out |= {replace(failure, place=check.schema): None for failure in found}
            values = [value for value in values if value is not None]
        if values:
            self._visit(check, values, pointer, out)

    def _visit(self, check: SchemaCheck, values: Values, pointer: str, whole: Failures) -> None:
        if self.gave_up or not check.node:
            return
        out: Failures = {}
        if check.target:
            if not self._accepts(check.target, values):
                out = self._failures_of_definition(check.target, values, pointer)
        elif check.union:
            self._check_union(check, values, pointer, out)
        elif "if" in check.node:
            self._check_conditional(check, values, pointer, out)
        else:
            kinds = set(map(type, values))
            if check.asserts_more or not kinds <= check.types:
                self._check_assertions(check, values, pointer, out)
            if dict in kinds:
                self._check_properties(
                    check, values if len(kinds) == 1 else _of_type(dict, values), pointer, out
                )
            if list in kinds:
                self._check_items(check, _of_type(list, values), pointer, out)
            for member in check.all_of:
                self._visit(member, values, pointer, out)
        if out:
            whole |= _excuse_contradictions(out, check, pointer) if check.contradictions else out

    def _check_conditional(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        """Apply `then` and `else`. A defect is also translated to an `if`, which yields its `Unknown`."""
        test, sides = check.condition, (Values(), Values())
        for value in values:
            sides[self._accepts(test, [value]) if isinstance(test, str) else test(encode(value))].append(
                value
            )
        if check.unknown is None:
            for consequence, side in zip(check.consequences, sides, strict=True):
                if side:
                    self._visit(consequence, side, pointer, out)
        elif sides[False]:
            out[KeywordFailure(check.schema, "", pointer, "", unknown=check.unknown)] = None

    def _check_assertions(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        node, schema = check.node, check.schema
        for value in values:
            if type(value) not in check.types:
                found = json_type(value)
                # Only the validator can tell that `1.0` is an integer.
                if found != "number" or not shared_validator({"type": node["type"]}).is_valid(encode(value)):
                    out[KeywordFailure(schema, "type", pointer, found)] = None
        for keyword, validator in check.assertions:
            for value in () if validator.is_valid(self._as_json(values)) else values:
                if not (self.gave_up or validator.is_valid(text := encode([value]))):
                    unknown = self._why_unproven(keyword, value, validator, text)
                    occurrence = id(value) if keyword in ("const", "enum") else 0
                    out[
                        KeywordFailure(
                            schema, keyword, pointer, json_type(value), unknown=unknown, occurrence=occurrence
                        )
                    ] = None
        for value in values if "not" in node else ():
            if not check.negated or self._accepts(check.negated, [value]):
                out[KeywordFailure(schema, "not", pointer, json_type(value))] = None
        for whole, value in product(check.indivisible, values):
            for error in whole.errors(encode(value)):
                keyword, kind = str(error.evaluation_path[0]), error.kind
                has_names = isinstance(kind, ValidationErrorKind.UnevaluatedProperties)
                for name in printable_keys(dict.fromkeys(kind.value)) if has_names else [""]:
                    out[KeywordFailure(schema, keyword, pointer, json_type(value), name)] = None

    def _why_unproven(
        self, keyword: str, value: Any, validator: JsonTextValidator, text: bytes
    ) -> Unknown | None:
        """Return why a failed keyword proves nothing: the pattern gave up, or the text is garbled."""
        if keyword == "pattern":
            [error] = validator.iter_errors(text)
            if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
                self._slow_matches += 1
                self.gave_up = self._slow_matches >= MOST_SLOW_MATCHES
                return SLOW_PATTERN
        is_garbled = (
            keyword in _ABOUT_CHARACTERS and isinstance(value, str) and REPLACEMENT_CHARACTER in value
        )
        return _GARBLED if is_garbled else None

    def _check_properties(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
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
                self._visit_child(part, column, pointer + step, out)
        if "additionalProperties" in node or "patternProperties" in node:
            self._check_unlisted(check, values, pointer, out)

    def _check_unlisted(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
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
            self._visit_child(part, column, f"{pointer}/*", out)

    def _check_items(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        for index, part in enumerate(check.prefix_items):
            self._visit_child(
                part, [value[index] for value in values if index < len(value)], f"{pointer}/{index}", out
            )
        if "items" in check.node:
            rest = [item for value in values for item in value[len(check.prefix_items) :]]
            self._visit_child(check.items, rest, f"{pointer}/*", out)

    def _check_union(self, check: SchemaCheck, values: Values, pointer: str, out: Failures) -> None:
        branches = self._branches(check)
        groups: dict[tuple[frozenset[int], int | None], Values] = {}
        for value in values:
            groups.setdefault((branches.possible(value), branches.named(value)), []).append(value)
        for (possible, named), group in groups.items():
            # Most often, a value's type and constants leave one branch.
            if len(possible) == 1 and (named is None or named in possible):
                [index] = possible
                found = self._failures_of_definition(branches.names[index], group, pointer)
                if has_type_and_tags(found, pointer) and all(
                    failure.unknown is None for failure in innermost(found)
                ):
                    if found:
                        out[self._failure_of_branch(check, index, group, pointer, found)] = None
                    continue
            for value in group:
                if not self.gave_up and (
                    failure := self._union_failure(check, [value], pointer, sorted(possible), named)
                ):
                    out[failure] = None

    def _union_failure(
        self, check: SchemaCheck, one: Values, pointer: str, possible: list[int], meant: int | None
    ) -> KeywordFailure | None:
        """Return how one value fails a union, or `None`. `meant` is the branch that a discriminator names."""
        names, overlap_tests = self._branches(check).names, self._branches(check).overlap_tests
        where = check.schema, check.union, pointer, json_type(one[0])
        if any(self._accepts(names[index], one) for index in possible):
            fitting = (
                sum(self._accepts(overlap_tests[index], one) for index in possible) if overlap_tests else 1
            )
            return KeywordFailure(*where, FITS_SEVERAL) if fitting > 1 else None
        tried = {}
        for index in possible:
            tried[index] = found = self._failures_of_definition(names[index], one, pointer)
            unknowns = [failure.unknown for failure in innermost(found)]
            if self.gave_up or None not in unknowns:  # it may fit after all
                return KeywordFailure(
                    *where, unknown=next((reason for reason in unknowns if reason is not None), SLOW_PATTERN)
                )
        if meant is None:
            if not (
                near := {
                    index: failures
                    for index, failures in tried.items()
                    if has_type_and_tags(failures, pointer)
                }
            ):
                tried = {
                    index: self._failures_of_definition(name, one, pointer)
                    for index, name in enumerate(names)
                }
                near = {
                    index: failures
                    for index, failures in tried.items()
                    if not types_wanted(failures, pointer)
                }
            if not near:
                wanted = dict.fromkeys(
                    name for failures in tried.values() for name in types_wanted(failures, pointer)
                )
                return KeywordFailure(*where, " or ".join(wanted))
            if (meant := nearest_branch(check.origin, one[0], pointer, near)) is None:
                union = KeywordFailure(*where, FITS_NONE)
                absent = absent_from_all(near.values(), pointer)
                return replace(union, within=tuple(replace(failure, union=union) for failure in absent))
        return self._failure_of_branch(
            check, meant, one, pointer, self._failures_of_definition(names[meant], one, pointer)
        )

    def _failure_of_branch(
        self, check: SchemaCheck, index: int, values: Values, pointer: str, found: Failures
    ) -> KeywordFailure:
        """Record that the values were meant for one branch, and wrap that branch's failures."""
        self.meant.update(product([check.origin.branches[index].schema], map(id, values)))
        unknown = None if found else SLOW_PATTERN  # only a search that gave up finds nothing
        return KeywordFailure(
            check.schema, check.union, pointer, "", FITS_NONE, unknown, tuple(innermost(found))
        )


def _of_type(kind: type, values: Values) -> Values:
    return [value for value in values if type(value) is kind]


def _excuse_contradictions(failures: Failures, check: SchemaCheck, pointer: str) -> Failures:
    """Replace the failures at places where no value could conform, since the contract is to blame."""
    for step, contradiction in check.contradictions.items():
        place = pointer + step
        kept = {failure: None for failure in failures if not f"{failure.pointer}/".startswith(f"{place}/")}
        if len(kept) < len(failures):
            failures = kept | {
                KeywordFailure(check.schema, "", place, "", unknown=contradiction.unknown): None
            }
    return failures
