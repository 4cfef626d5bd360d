"""Builds every subject of a contract that some rule judges."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from operator import itemgetter
from typing import TypeVar

from wireproof import Rulebook, Subject
from wireproof_plugins.lib.base.forks import in_fork, processes_allowed
from wireproof_plugins.lib.contract_facts.declarations import DeclarationBuilder
from wireproof_plugins.lib.contract_facts.objects import objects_of
from wireproof_plugins.lib.contract_facts.operation_defects import OperationDefects, operation_defects
from wireproof_plugins.lib.contract_facts.parts import contract_parts
from wireproof_plugins.lib.contract_facts.samples import SampleChecker
from wireproof_plugins.lib.contract_facts.subjects import Sample
from wireproof_plugins.lib.openapi.contract import Contract

T = TypeVar("T")

_BYTES_WORTH_A_PROCESS, _OBJECTS_WORTH_A_PROCESS = 4 << 20, 10_000


def subjects_of(contract: Contract, rulebook: Rulebook) -> Iterator[Subject]:
    """Yield the subjects.

    On a large contract, two forks help in turn. The first reads the operations while this process
    walks the objects. The second checks the examples outside schemas while this process looks for flaws.
    """
    may_fork = processes_allowed.get() > 1 and "contract_part" in rulebook.kinds
    with ExitStack() as forks:

        def begin(work: Callable[[], T], *, apart: bool) -> Callable[[], T]:
            return forks.enter_context(in_fork(work)) if apart and may_fork else work

        # A file is named by the first `$ref` that reaches it, so two processes could name it differently.
        main = contract.version.root.file
        is_one_large_file = len(main.data) >= _BYTES_WORTH_A_PROCESS and not main.locations
        read_operations = begin(partial(_read_operations, contract, rulebook), apart=is_one_large_file)
        entries = list(objects_of(contract))
        find_samples = SampleChecker(contract, entries).samples
        outside_schemas = begin(
            partial(find_samples, in_schemas=False), apart=len(entries) >= _OBJECTS_WORTH_A_PROCESS
        )
        operations, in_operations = read_operations()

        def samples() -> Iterator[tuple[str, Sample]]:
            found = find_samples(in_schemas=True) + outside_schemas()
            return ((entries[index].owner, sample) for index, sample in sorted(found, key=itemgetter(0)))

        declarations = DeclarationBuilder(contract, entries, rulebook.reads)
        builders: dict[str, Callable[[], Iterable[Subject]]] = {
            "contract_document": lambda: [declarations.document.document()],
            "contract_part": partial(contract_parts, contract, entries, in_operations, samples),
            "contract_operation": lambda: operations,
            "contract_parameter": declarations.parameters,
            "contract_response": declarations.responses,
            "contract_property": declarations.properties,
            "contract_schema": partial(declarations.schemas.subjects, entries),
        }
        for kind in sorted(rulebook.kinds & builders.keys()):
            yield from builders[kind]()


def _read_operations(contract: Contract, rulebook: Rulebook) -> tuple[list[Subject], OperationDefects]:
    """Return the subjects of the operations and their defects, if some rule needs them."""
    declarations = DeclarationBuilder(contract, (), rulebook.reads)
    return (
        list(declarations.operations()) if "contract_operation" in rulebook.kinds else [],
        operation_defects(contract) if "contract_part" in rulebook.kinds else OperationDefects([], []),
    )


def unreadable_operations(contract: Contract) -> dict[str, str]:
    """Return why each operation cannot be read, by name. A rule of style would pass over these."""
    operations = contract.operations
    return {
        operation.name: operation.unread.reason
        for operation in operations
        if operation.unread is not None and operation.is_gap
    }
