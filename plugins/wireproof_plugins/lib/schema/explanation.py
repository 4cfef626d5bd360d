"""Finds every distinct fault of a value, however many of its parts fail.

The validator's own list of errors is eager, quotes each value, and is exponential in nested unions. So
it is only asked yes or no: at each `$ref`, to skip what conforms, and of single keywords. All the parts
that share a pointer, such as one property of a page's items, go through the schema together.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from types import NoneType
from typing import Any

from jsonschema_rs import JsonTextValidator, ValidationErrorKind
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.names import printable_keys
from wireproof_plugins.lib.schema.branches import GARBLE, Branches
from wireproof_plugins.lib.schema.breaches import json_type
from wireproof_plugins.lib.schema.checks import Check, Checks
from wireproof_plugins.lib.schema.compiled import compile_schema, encode, shared_validator
from wireproof_plugins.lib.schema.failures import (
    FITS_NONE,
    FITS_SEVERAL,
    Failure,
    Failures,
    Meant,
    has_type_and_tags,
    innermost,
    nearest_branch,
    types_wanted,
)
from wireproof_plugins.lib.schema.translation import Compiled

Values = list[Any]

RUNAWAY = Unknown("a pattern of the contract takes too long on this value", cause="runaway")
MOST_RUNAWAYS = 100
_GARBLED = Unknown("the recorder replaced characters that it could not decode", cause="explanation-garbled")
_ABOUT_CHARACTERS = ("pattern", "format", "enum", "const", "minLength", "maxLength")


class Explainer:
    """For one compiled schema."""

    def __init__(self, compiled: Compiled, checks: Checks) -> None:
        self.compiled, self.checks = compiled, checks
        definitions = compiled.document["$defs"]
        self.branches: Callable[[Check], Branches] = cache(lambda check: Branches(check.origin, checks))
        self.wholes: Callable[[Check], list[JsonTextValidator]] = cache(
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

    def _step(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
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

    def _visit(self, check: Check, values: Values, pointer: str, whole: Failures) -> None:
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

    def _conditional(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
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
            out[Failure(check.schema, "", pointer, "", doubt=check.doubt)] = None

    def _assertions(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
        node, schema = check.node, check.schema
        for value in values:
            if type(value) not in check.types:
                found = json_type(value)
                # Only the validator can tell that `1.0` is an integer.
                if found != "number" or not shared_validator({"type": node["type"]}).is_valid(encode(value)):
                    out[Failure(schema, "type", pointer, found)] = None
        for keyword, validator in check.assertions:
            for value in () if validator.is_valid(self._text(values)) else values:
                if not (self.gave_up or validator.is_valid(text := encode([value]))):
                    doubt = self._doubt(keyword, value, validator, text)
                    each = id(value) if keyword in ("const", "enum") else 0
                    out[Failure(schema, keyword, pointer, json_type(value), doubt=doubt, occurrence=each)] = (
                        None
                    )
        for value in values if "not" in node else ():
            if not check.negated or self._accepts(check.negated, [value]):
                out[Failure(schema, "not", pointer, json_type(value))] = None
        for validator, value in product(self._wholes(check), values) if check.wholes else ():
            for error in validator.iter_errors(encode(value)):
                keyword, kind = str(error.evaluation_path[0]), error.kind
                has_names = isinstance(kind, ValidationErrorKind.UnevaluatedProperties)
                for name in printable_keys(dict.fromkeys(kind.value)) if has_names else [""]:
                    out[Failure(schema, keyword, pointer, json_type(value), name)] = None

    def _doubt(self, keyword: str, value: Any, validator: JsonTextValidator, text: bytes) -> Unknown | None:
        if keyword == "pattern":
            [error] = validator.iter_errors(text)
            if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
                self._runaways += 1
                self.gave_up = self._runaways >= MOST_RUNAWAYS
                return RUNAWAY
        is_garbled = keyword in _ABOUT_CHARACTERS and isinstance(value, str) and GARBLE in value
        return _GARBLED if is_garbled else None

    def _members(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
        node, listed, schema = check.node, check.properties, check.schema
        for value in values:
            if not value.keys() >= check.required:
                for name in check.required - value.keys():
                    out[Failure(schema, "required", pointer, "object", name)] = None
        for given, needed in node["dependentRequired"].items() if "dependentRequired" in node else ():
            for name in {name for value in values if given in value for name in needed if name not in value}:
                out[Failure(schema, "dependentRequired", pointer, "object", name)] = None
        for name, (step, part) in listed.items():
            passes = part.passes
            if column := [
                value[name] for value in values if name in value and type(value[name]) not in passes
            ]:
                self._step(part, column, pointer + step, out)
        if "additionalProperties" in node or "patternProperties" in node:
            self._unlisted(check, values, pointer, out)

    def _unlisted(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
        names = {name for value in values for name in value}
        groups = [
            (part, {name for name in names if matches(encode(name))}) for matches, part in check.patterned
        ]
        others = names.difference(check.properties, *(matching for _, matching in groups))
        if check.node.get("additionalProperties") is False:
            for name in set(printable_keys(dict.fromkeys(others))):
                out[Failure(check.schema, "additionalProperties", pointer, "object", name)] = None
        for part, own in (*groups, (check.others, others)):
            column = [child for value in values for name, child in value.items() if name in own]
            self._step(part, column, f"{pointer}/*", out)

    def _items(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
        for index, part in enumerate(check.leading):
            self._step(
                part, [value[index] for value in values if index < len(value)], f"{pointer}/{index}", out
            )
        if "items" in check.node:
            rest = [item for value in values for item in value[len(check.leading) :]]
            self._step(check.items, rest, f"{pointer}/*", out)

    def _union(self, check: Check, values: Values, pointer: str, out: Failures) -> None:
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
        self, check: Check, one: Values, pointer: str, possible: list[int], meant: int | None
    ) -> Failure | None:
        """How one value fails a union. `meant` is the branch that a discriminator names."""
        names, rivals = self._branches(check).names, self._branches(check).rivals
        where = check.schema, check.union, pointer, json_type(one[0])
        if any(self._accepts(names[index], one) for index in possible):
            fitting = sum(self._accepts(rivals[index], one) for index in possible) if rivals else 1
            return Failure(*where, FITS_SEVERAL) if fitting > 1 else None
        tried = {}
        for index in possible:
            tried[index] = found = self._of_definition(names[index], one, pointer)
            doubts = [each.doubt for each in innermost(found)]
            if self.gave_up or None not in doubts:  # it may fit after all
                return Failure(*where, doubt=next((each for each in doubts if each is not None), RUNAWAY))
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
                return Failure(*where, " or ".join(wanted))
            if (meant := nearest_branch(check.origin, one[0], pointer, near)) is None:
                return Failure(*where, FITS_NONE)
        return self._as_meant(check, meant, one, pointer, self._of_definition(names[meant], one, pointer))

    def _as_meant(self, check: Check, index: int, values: Values, pointer: str, found: Failures) -> Failure:
        self.meant.update(product([check.origin.branches[index].schema], map(id, values)))
        doubt = None if found else RUNAWAY  # only a search that gave up finds nothing
        return Failure(check.schema, check.union, pointer, "", FITS_NONE, doubt, tuple(innermost(found)))


def _only(kind: type, values: Values) -> Values:
    return [each for each in values if type(each) is kind]


def _excused(failures: Failures, check: Check, pointer: str) -> Failures:
    """Where no value could conform, that this one does not is the contract's fault."""
    for step, contradiction in check.contradictions.items():
        place = pointer + step
        kept = {each: None for each in failures if not f"{each.pointer}/".startswith(f"{place}/")}
        if len(kept) < len(failures):
            failures = kept | {Failure(check.schema, "", place, "", doubt=contradiction.doubt): None}
    return failures
