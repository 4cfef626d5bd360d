"""Builds every subject of a contract that some rule judges."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from wireproof import Rulebook, Subject
from wireproof_plugins.lib.contract_facts.declarations import DeclarationBuilder
from wireproof_plugins.lib.contract_facts.objects import objects_of
from wireproof_plugins.lib.contract_facts.parts import contract_parts
from wireproof_plugins.lib.contract_facts.samples import samples_in
from wireproof_plugins.lib.openapi.contract import Contract

Start = Callable[[Callable[[], Any]], AbstractContextManager[Callable[[], Any]]]
"""Starts some work, perhaps in another process. Its `with` block gets a function that returns the result."""

_OBJECTS_WORTH_A_PROCESS = 10_000


def subjects_of(contract: Contract, rulebook: Rulebook, start: Start = nullcontext) -> Iterator[Subject]:
    """Yield the subjects. `start` is given the samples of a large contract, which take longest to check."""
    entries = list(objects_of(contract))
    if len(entries) < _OBJECTS_WORTH_A_PROCESS or "contract_part" not in rulebook.kinds:
        start = nullcontext
    with start(partial(samples_in, contract, entries)) as samples:
        declarations = DeclarationBuilder(contract, entries, rulebook.reads)
        builders: dict[str, Callable[[], Iterable[Subject]]] = {
            "contract_document": lambda: [declarations.document.document()],
            "contract_part": partial(contract_parts, contract, entries, samples),
            "contract_operation": declarations.operations,
            "contract_parameter": declarations.parameters,
            "contract_response": declarations.responses,
            "contract_property": declarations.properties,
            "contract_schema": partial(declarations.schemas.subjects, entries),
        }
        for kind in sorted(rulebook.kinds & builders.keys()):
            yield from builders[kind]()


def unreadable_operations(contract: Contract) -> dict[str, str]:
    """Return why each operation cannot be read, by name. A rule of style would pass over these."""
    operations = contract.operations
    return {
        operation.name: operation.unread.reason
        for operation in operations
        if operation.unread is not None and operation.is_gap
    }
