"""Adds to an `exchange` subject what the contract says of the operation that it calls.

This is imported only if a selected rule reads those facts.
"""

from functools import cache
from typing import Any

from msgspec.structs import replace

from wireproof import Reads, Subject
from wireproof_plugins.lib.contract_facts.declarations import DeclarationBuilder
from wireproof_plugins.lib.exchange_facts.subject import ExchangeFacts
from wireproof_plugins.lib.openapi.contract import Contract, Operation


class DeclaredFacts:
    def __init__(self, contract: Contract, reads: Reads) -> None:
        self._reads, self._declarations = reads, DeclarationBuilder(contract, (), reads)
        self._facts_of = cache(self._facts)

    def added_to(self, subjects: tuple[Subject, ...], operation: Operation | None) -> tuple[Subject, ...]:
        facts = self._facts_of(operation)
        return tuple(
            replace(subject, **facts) if isinstance(subject, ExchangeFacts) else subject
            for subject in subjects
        )

    def _facts(self, operation: Operation | None) -> dict[str, Any]:
        if operation is None or operation.unread is not None:
            return dict.fromkeys(("template", "declared"), operation and operation.unread)
        return self._reads.found(
            ExchangeFacts,
            template=lambda: None if operation.is_callback else operation.path,
            declared=lambda: self._declarations.operation(operation),
        )
