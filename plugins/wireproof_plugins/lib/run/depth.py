"""Deep coverage: the properties, enum members and union branches that exchanges showed.

It decodes every body, which judging avoids, so it is a collector that a run must ask for.
"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import json_equal
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.run.coverage import Depth, Totals
from wireproof_plugins.lib.run.schema_values import declared_schemas, values_in
from wireproof_plugins.lib.schema.children import Fits, applying_to, by_validation, children
from wireproof_plugins.lib.schema.keywords import FOR_OTHER_KEYS
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup

_UNIONS = "oneOf", "anyOf"
_FOR_OTHER_ITEMS = "items", "unevaluatedItems"


class Choice(NamedTuple):
    """A property, enum member or branch that a schema offers. The contract bounds how many there are."""

    kind: Literal["properties", "enum_members", "branches"]
    site: Site
    key: str | int
    """A property's name, a member's position, or a branch's pointer."""


class DepthCollector:
    """Collects the choices that the values in the traffic made."""

    def __init__(self) -> None:
        self._operations: set[str] = set()
        self._shown: set[Choice] = set()
        self._unread = 0

    def add(self, placement: Placement, _position: int, setup: "Setup", /) -> None:
        if not (placement.operation and placement.sent is not None and setup.matcher):
            return
        if isinstance(placement.exchange.status, int):
            self._operations.add(placement.operation.name)
        for schema, value, inspectors in values_in(placement, setup.matcher):
            if isinstance(value, Unknown):
                self._unread += 1
                continue
            try:
                self._shown.update(_shown([schema], value, by_validation(inspectors.validators)))
            except ValueError:  # half a surrogate pair, or a number too large to judge
                self._unread += 1

    def merge(self, other: Self, /) -> None:
        self._operations |= other._operations
        self._shown |= other._shown
        self._unread += other._unread

    def result(self) -> Self:
        return self

    def depth(self, matcher: Matcher) -> Depth:
        """Compare the choices that were seen with those that the exercised operations offer."""
        names: dict[Choice, str] = {}
        walked: dict[str, set[Schema]] = {"readOnly": set(), "writeOnly": set()}
        for operation in matcher.contract.operations:
            if operation.name in self._operations:
                for holder, schema, hidden in declared_schemas(operation):
                    names = dict(_offered(schema, holder, hidden, walked[hidden])) | names

        def totals(kind: str) -> Totals:
            offered = [choice for choice in names if choice.kind == kind]
            never = sorted(names[choice] for choice in offered if choice not in self._shown)
            return Totals(len(offered), len(offered) - len(never), never)

        return Depth(totals("properties"), totals("enum_members"), totals("branches"), self._unread)


def _shown(schemas: list[Schema], value: Any, fits: Fits) -> Iterator[Choice]:
    """Yield the choices that a value makes. A property counts only in the branches that the value takes."""
    taken = applying_to(schemas, value, fits)
    for schema in taken:
        for index, member in enumerate(schema.assertions.get("enum", ())):
            if json_equal(member, value):
                yield Choice("enum_members", schema.node.site, index)
        for branch in _branches(schema):
            if branch in taken:
                yield Choice("branches", schema.node.site, branch.node.pointer)
    for child in children(taken, value, fits):
        for schema in taken if child.listed else ():
            if child.key in schema.parts.get("properties", ()):
                yield Choice("properties", schema.node.site, child.key)
        if child.schemas:
            yield from _shown(child.schemas, child.value, fits)


def _offered(root: Schema, holder: str, hidden: str, walked: set[Schema]) -> Iterator[tuple[Choice, str]]:
    """Yield each choice of a schema with its name, leaving out properties that are marked `hidden`."""
    pending = [root]
    while pending:
        for schema in in_place([pending.pop()]):
            if schema in walked:
                continue
            walked.add(schema)
            site, named = schema.node.site, name_of(schema.node.site)
            for index, member in enumerate(schema.assertions.get("enum", ())):
                text = json.dumps(member, ensure_ascii=False, default=str)
                yield Choice("enum_members", site, index), f"{named.spelled(holder)} = {text}"
            for number, branch in enumerate(_branches(schema), 1):
                name = f"{named.spelled(holder)} as {_branch_name(branch, number)}"
                yield Choice("branches", site, branch.node.pointer), name
            for key, part in schema.parts.get("properties", {}).items():
                if _may_be_sent(part, hidden):
                    yield (
                        Choice("properties", site, key),
                        named._replace(path=f"{named.path}.{key}").spelled(holder),
                    )
                    pending.append(part)
            pending += (
                *schema.parts.get("prefixItems", ()),
                *schema.parts.get("patternProperties", {}).values(),
            )
            pending += _parts(schema, (*FOR_OTHER_KEYS, *_FOR_OTHER_ITEMS))


def _may_be_sent(part: Schema, hidden: str) -> bool:
    """True unless the schema is `false` or is marked `hidden`, which is `readOnly` or `writeOnly`."""
    surely = in_place([part], certain=True)
    return not any(schema.written.get(hidden) is True or schema.node.value is False for schema in surely)


def _branches(schema: Schema) -> list[Schema]:
    return [branch for keyword in _UNIONS for branch in schema.parts.get(keyword, ())]


def _branch_name(branch: Schema, number: int) -> str:
    if target := branch.parts.get("$ref"):
        return name_of(target.node.site).spelled() or f"branch {number}"
    words = branch.written.get("title") or " or ".join(branch.assertions.get("type", ()))
    return f"{words} (branch {number})" if words else f"branch {number}"


def _parts(schema: Schema, keywords: tuple[str, ...]) -> list[Schema]:
    return [schema.parts[keyword] for keyword in keywords if keyword in schema.parts]
