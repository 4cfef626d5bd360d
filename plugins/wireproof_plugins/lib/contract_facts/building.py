"""Builds every subject of a contract that some rule judges."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from wireproof import Rulebook, Subject
from wireproof_plugins.lib.contract_facts.declarations import DeclarationBuilder
from wireproof_plugins.lib.contract_facts.objects import objects_of
from wireproof_plugins.lib.contract_facts.parts import contract_parts
from wireproof_plugins.lib.openapi.contract import Contract


def subjects_of(contract: Contract, rulebook: Rulebook) -> Iterator[Subject]:
    entries = list(objects_of(contract))
    declarations = DeclarationBuilder(contract, entries, rulebook.reads)
    builders: dict[str, Callable[[], Iterable[Subject]]] = {
        "contract_document": lambda: [declarations.document.document()],
        "contract_part": partial(contract_parts, contract, entries),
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
