"""One cause, with all that a fixer may know about it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from wireproof import Outcome, Site, Unknown
from wireproof_plugins.lib.command.causes import Cause, item_of
from wireproof_plugins.lib.fixing.edits import Edit, UnfixableError
from wireproof_plugins.lib.fixing.samples import Sample
from wireproof_plugins.lib.learning.calls import Calls
from wireproof_plugins.lib.learning.names import Names
from wireproof_plugins.lib.learning.operations import LearnedOperation
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.model import Body
from wireproof_plugins.lib.schema.dialect import Schema, within
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.nodes import Node
from wireproof_plugins.lib.schema.outline import Outline


@dataclass
class Scene:
    """What the causes of one run share."""

    contract: Contract
    names: Names
    answers: Mapping[str, Calls]
    """By operation, its answers that were no success or had no body."""
    undeclared: Sequence[LearnedOperation]
    has_learned: bool
    """Whether `undeclared` was looked for."""
    _inspectors: Inspectors

    def outline(self, *schemas: Schema | None) -> Outline:
        return self._inspectors.outlines.of(*schemas)

    @cached_property
    def sent(self) -> set[Schema]:
        """The schemas that the body of some request can reach."""
        return _reached(each.promises.body for each in self.contract.operations if each.unread is None)

    @cached_property
    def returned(self) -> set[Schema]:
        readable = (each.promises for each in self.contract.operations if each.unread is None)
        return _reached(response.body for each in readable for response in each.responses.values())

    @cached_property
    def operations(self) -> dict[str, Operation]:
        declared = self.contract.operations
        called_back = (each for owner in declared for each in self.contract.callbacks(owner))
        hooks = (each for some in self.contract.webhooks.values() for each in some)
        return {each.name: each for each in (*declared, *called_back, *hooks)}

    @cached_property
    def references(self) -> Counter[Site]:
        """How many `$ref`s lead to each place."""
        counts, pending = Counter[Site](), [self.contract.version.root]
        read = {pending[0].file}
        while pending:
            for reference in _references((file := pending.pop().file).root.value):
                if isinstance(target := file.follow(reference), Node):
                    counts[target.site] += 1
                    pending += [] if target.file in read else [target]
                    read.add(target.file)
        return counts


def schemas_of(body: Body) -> list[Schema]:
    return [] if isinstance(body.content, Unknown) else [each.schema for each in body.content if each.schema]


def _reached(bodies: Iterable[Body]) -> set[Schema]:
    return set(within(schema for body in bodies for schema in schemas_of(body)))


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            yield from _references(child)


@dataclass(frozen=True)
class Case:
    cause: Cause
    sample: Sample
    scene: Scene

    @property
    def finding(self) -> Outcome:
        return self.cause.example

    @property
    def item(self) -> dict[str, Any]:
        """The facts of the breach or property that the finding is about, if any."""
        return item_of(self.finding)

    @property
    def root(self) -> Node:
        return self.scene.contract.version.root

    @property
    def version(self) -> str:
        """`2.0`, `3.0` or `3.1`, which stands for 3.2 too."""
        return self.scene.contract.version.schemas.dialect

    @property
    def node(self) -> Node:
        """The place in the contract that the finding points at."""
        return self.at(self.cause.site)

    @property
    def operations(self) -> list[Operation]:
        """Those that show the cause, if the contract has them."""
        known = self.scene.operations
        return [known[name] for name in self.cause.operations if name in known]

    def at(self, site: Site | None) -> Node:
        if site is None or (node := self.scene.contract.node_at(site)) is None:
            raise UnfixableError("it points at no place in the contract")
        return node


Fixer: TypeAlias = Callable[[Case], Edit]
