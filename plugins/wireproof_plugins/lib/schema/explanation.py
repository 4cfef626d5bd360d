"""Explains why a value fails, in bounded time. Of a union, it explains the branch that was meant."""

from collections.abc import Callable, Iterator
from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.schema.breaches import Breach, breach, describe, json_type, union_breach
from wireproof_plugins.lib.schema.compiled import Compiled, Failure, encode
from wireproof_plugins.lib.schema.dialect import in_place
from wireproof_plugins.lib.schema.translation import Origin, Use

RUNAWAY = Unknown("a pattern of the contract takes too long on this value")
_GARBLED = Unknown("the recorder replaced characters that it could not decode")
_ABOUT_CHARACTERS = ("pattern", "format", "enum", "const", "minLength", "maxLength")
_MOST_VALIDATIONS = 5_000


class Explanation:
    """Of one value."""

    def __init__(self, compiled: Callable[[Use], Compiled]) -> None:
        self._compiled = compiled
        self._known: dict[tuple[Compiled, bytes], list[Failure]] = {}

    def of(self, schema: Compiled, text: bytes) -> Iterator[Breach | Unknown]:
        return self._explained(self._failures(schema, text), "")

    def _failures(self, schema: Compiled, text: bytes) -> list[Failure]:
        """The distinct failures. A subschema that fails as a whole gives its own, unless it is a union."""
        if (schema, text) not in self._known:
            found: dict[tuple[int, str], Failure] = {}
            for failure in schema.failures(text):
                if failure.origin.union or not failure.origin.branches:
                    found[id(failure.error), failure.pointer] = failure
                elif not (found and self._is_spent):
                    inner = self._compiled(failure.origin.branches[0])
                    for each in self._failures(inner, encode(failure.error.instance)):
                        pointer = failure.pointer + each.pointer
                        found[id(each.error), pointer] = each._replace(pointer=pointer)
            self._known[schema, text] = list(found.values())
        return self._known[schema, text]

    @property
    def _is_spent(self) -> bool:
        return len(self._known) > _MOST_VALIDATIONS

    def _explained(self, failures: list[Failure], base: str) -> Iterator[Breach | Unknown]:
        for number, failure in enumerate(failures):
            origin, keyword, pointer, error = failure
            if origin.doubt is not None:
                yield origin.doubt
            elif failure.is_runaway:
                yield RUNAWAY
            elif origin.union:
                if not (number and self._is_spent):
                    yield from self._union(origin, error.instance, base + pointer)
            elif (
                keyword in _ABOUT_CHARACTERS
                and isinstance(error.instance, str)
                and "\ufffd" in error.instance
            ):
                yield _GARBLED
            else:
                yield from describe(
                    origin.schema, keyword, base + pointer, json_type(error.instance), failure.names
                )

    def _union(self, origin: Origin, value: Any, pointer: str) -> Iterator[Breach | Unknown]:
        text, found = encode(value), json_type(value)
        failures = [self._failures(self._compiled(use), text) for use in origin.branches]
        if any(each.is_runaway for some in failures for each in some):
            yield RUNAWAY
        elif not all(failures):
            yield union_breach(origin.schema, origin.union, pointer, found, fits_several=True)
        elif (meant := _meant(origin, value, failures)) is not None:
            yield from self._explained(failures[meant], pointer)
        elif all(types := [_types_wanted(some) for some in failures]):
            names = dict.fromkeys(name for wanted in types for name in wanted)
            yield breach(origin.schema, origin.union, pointer, found, " or ".join(names), found)
        else:
            yield union_breach(origin.schema, origin.union, pointer, found, fits_several=False)


def _types_wanted(failures: list[Failure]) -> list[str]:
    """The types that a branch asks for, if the value itself is of another."""
    wrong = (each for each in failures if each.keyword == "type" and not each.pointer)
    return next((each.origin.schema.assertions["type"] for each in wrong), [])


def _meant(origin: Origin, value: Any, failures: list[list[Failure]]) -> int | None:
    if (named := _discriminated(origin, value)) is not None:
        return named

    def distance(index: int) -> tuple[int, int, int]:
        some = failures[index]
        wrong_tags = sum(each.keyword in ("const", "enum") and each.pointer.count("/") == 1 for each in some)
        listed = {
            name
            for each in in_place([origin.branches[index].schema])
            for name in each.parts.get("properties", ())
        }
        shared = len(listed & value.keys()) if isinstance(value, dict) else 0
        return wrong_tags, -shared, len({(each.pointer, each.keyword) for each in some})

    ranked = sorted(
        (distance(index), index) for index, some in enumerate(failures) if not _types_wanted(some)
    )
    return ranked[0][1] if ranked and (len(ranked) == 1 or ranked[0][0] < ranked[1][0]) else None


def _discriminated(origin: Origin, value: Any) -> int | None:
    """A discriminator never changes what is valid, but it says which branch was meant."""
    discriminator = origin.schema.node["discriminator"]
    tag = value.get(str(discriminator.get("propertyName"))) if isinstance(value, dict) else None
    if not isinstance(tag, str):
        return None
    target = str(discriminator["mapping"].get(tag) or tag)
    for index, use in enumerate(origin.branches):
        reference = str(use.schema.written.get("$ref"))
        if reference == target or reference.endswith(f"/{target}"):
            return index
    return None
