"""Surveys traffic beside a contract."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from wireproof import Capped, Engine, InputError, Ledger, Report, Rulebook, Sightings, Subject
from wireproof_plugins.lib.base.names import path_template, printable_token
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.matching.notes import UNMATCHED_KEPT, DriftNotes, Strays
from wireproof_plugins.lib.matching.operation_facts import OperationFacts
from wireproof_plugins.lib.matching.request_facts import bare_request, is_preflight
from wireproof_plugins.lib.matching.subjects import DeclaredStatus
from wireproof_plugins.lib.matching.survey import TrafficSurvey
from wireproof_plugins.lib.matching.usage import contract_coverage, times_seen
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.routing import Match, Miss, Router
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.traffic.subjects import Gap

_GAPS_LISTED = 1_000


class DriftSurvey(TrafficSurvey):
    def __init__(
        self,
        engine: Engine,
        rulebook: Rulebook,
        contract: str | Path,
        servers: Sequence[str] = (),
        roots: Sequence[Path] | None = None,
        home: Path | None = None,
    ) -> None:
        """`home` is the folder that `contract` is relative to, where that is not the working one."""
        super().__init__(engine, rulebook)
        home = home or Path.cwd()
        self._arguments = contract, servers, roots and [root.absolute() for root in roots], home
        self.contract = Contract(contract, home, roots)
        self.router = Router(self.contract, servers)
        self._inbound, self._outbound = Inspectors("readOnly"), Inspectors("writeOnly")
        self._facts: dict[Operation, OperationFacts] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        contract, *_, home = self._arguments
        if not (home / contract).is_file():
            raise InputError(f"{contract}: workers cannot read a pipe; save it as a file, or use --jobs 1")
        return *super().__reduce__(), self._checksum()

    def __setstate__(self, checksum: int) -> None:
        if checksum != self._checksum():
            raise InputError(f"{self._arguments[0]}: a worker finds another contract in this file")

    def _checksum(self) -> int:
        return crc32(self.contract.version.root.file.data)

    def arguments(self) -> tuple[Any, ...]:
        return self._arguments

    def blank_notes(self) -> DriftNotes:
        return DriftNotes(self.observers)

    def visit(self, exchange: Exchange, position: int, notes: DriftNotes, ledger: Ledger) -> None:
        origin = exchange.origin or ""
        found = self.router.route(exchange.method, origin, exchange.path)
        if found is None or isinstance(found, Miss):
            self._visit_unmatched(exchange, found, position, notes)
            return
        if notes.api_origins.get(origin) is None:
            notes.api_origins.add(origin, Sightings())
        route, values = found
        operation = route.operation
        exchange.operation = name = operation.name
        subjects: tuple[Subject, ...]
        if operation.unread is not None:
            subjects = (bare_request(exchange, operation.unread, operation.node.site),)
        elif is_preflight(exchange) is True:  # the browser's own request, bound by none of the terms
            subjects = (bare_request(exchange, (operation.method,), operation.node.site),)
        else:
            if (facts := self._facts.get(operation)) is None:
                facts = self._facts[operation] = OperationFacts(route, self._inbound, self._outbound)
            subjects = facts.subjects(exchange, values, notes.usage[name])
        if self.observers:
            subjects += notes.observers.observe(exchange, position)
        ledger.record(self.review(exchange, found, subjects, notes), position)

    def review(
        self, exchange: Exchange, found: Match | Miss, subjects: tuple[Subject, ...], notes: Any
    ) -> tuple[Subject, ...]:
        """A subclass sees here the subjects of each exchange under a server, and may give others."""
        return subjects

    def _visit_unmatched(
        self, exchange: Exchange, miss: Miss | None, position: int, notes: DriftNotes
    ) -> None:
        origin = exchange.origin or ""
        if miss is None or not miss.is_certain:
            notes.other_origins.add(origin, Sightings(1))
        if miss is None:
            notes.counts["ignored"] += 1
            return
        if miss.is_certain:
            notes.api_origins.add(origin, Sightings())
        nearest = miss.neighbours[0] if miss.neighbours else None
        exchange.operation = (
            f"{printable_token(exchange.method)} {nearest.path if nearest else path_template(miss.path)}"
        )
        methods = tuple(sorted({neighbour.method for neighbour in miss.neighbours}))
        request = bare_request(exchange, methods, nearest.path_item.site if nearest else self.contract.site)
        if (strays := notes.strays.get(origin)) is None:
            notes.strays.add(origin, strays := Strays(self.observers))
        notes.counts["stray"] += 1
        strays.count += 1
        strays.calls.add(exchange.operation, Sightings(1))
        subjects = self.review(
            exchange, miss, (request, *strays.observers.observe(exchange, position)), notes
        )
        strays.tally.add(self.rulebook.judge(*subjects), Sightings(1, [position]))

    def conclude(self, notes: DriftNotes, ledger: Ledger) -> Report:
        origins = [origin for origin, _ in notes.api_origins.items()]
        if not origins and (notes.counts["ignored"] or notes.counts["stray"]):
            raise InputError(self._nothing_matched(notes))
        unmatched, capped = self._admit_strays(notes, origins, ledger)
        operations = [each for each in self.contract.operations if each.unread is None]
        for operation in operations:
            if (usage := notes.usage.get(operation.name)) and usage.statuses:
                for status, count in times_seen(operation, usage).items():
                    site = operation.promises.responses[status].listed_at
                    ledger.record_whole(DeclaredStatus(status, count, operation=operation.name, site=site))
        gaps = [
            Gap(f"a readable {each.name} in the contract", each.unread.reason, site=each.node.site)
            for each in self.contract.operations
            if each.unread is not None
        ]
        coverage = {
            "origins": [origin.removeprefix("//") for origin in origins if origin],
            **contract_coverage(operations, notes.usage),
            "unmatched": {call: seen.count for call, seen in unmatched.items()},
        }
        return self._with_lines(self.settle(notes, ledger, gaps[:_GAPS_LISTED], capped, **coverage))

    def _admit_strays(
        self, notes: DriftNotes, origins: list[str], ledger: Ledger
    ) -> tuple[Capped[str, Sightings], list[str]]:
        """Count the unmatched exchanges of the API's own origins, and ignore all others."""
        calls: Capped[str, Sightings] = Capped(UNMATCHED_KEPT)
        kept = dict(notes.strays.items())
        notes.counts["ignored"] += notes.counts["stray"]
        for strays in filter(None, map(kept.get, origins)):
            notes.counts["ignored"] -= strays.count
            ledger.tally().merge(strays.tally)
            notes.observers.merge(strays.observers)
            calls.merge(strays.calls)
        may_be_lost = notes.strays.overflowed and origins[-1] > max(kept)
        too_many = {
            "origins": may_be_lost or (notes.api_origins.overflowed and bool(kept)),
            "undeclared paths": calls.overflowed,
        }
        return calls, [what for what, overflowed in too_many.items() if overflowed]

    def _nothing_matched(self, notes: DriftNotes) -> str:
        busiest = sorted(notes.other_origins.items(), key=lambda each: -each[1].count)
        seen = [origin.removeprefix("//") for origin, _ in busiest if origin]
        servers = sorted(map(str, self.router.servers))
        problem = f"no exchange calls an operation under the contract's servers ({some_of(servers, 3)})"
        if not seen:
            return f"{problem}; name the base path with --server"
        # Either the host differs from the contract's, or it is the same and the base path differs.
        elsewhere = (server for server in self.router.servers if not server.serves(busiest[0][0]))
        base = "".join(f"/{segment}" for server in islice(elsewhere, 1) for segment in server.base)
        return f"{problem}; the traffic went to {some_of(seen, 5)}; try --server {seen[0]}{base}"

    def _with_lines(self, report: Report) -> Report:
        """Finding a line means reading the contract again, so confirmations go without."""
        lines = self.contract.with_lines(
            each.contract for each in report.findings + report.unverified if each.contract
        )
        findings, unverified = (
            tuple(
                replace(each, contract=lines.get(each.contract, each.contract)) if each.contract else each
                for each in outcomes
            )
            for outcomes in (report.findings, report.unverified)
        )
        return replace(report, findings=findings, unverified=unverified)
