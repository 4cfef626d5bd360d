"""Writes each call that the proxy relays to the capture, and judges it against the contract."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wireproof import Engine, InputError, View
from wireproof_plugins.builtin.record.target import ProxyTarget
from wireproof_plugins.lib.command.delivery import Delivery, LiveFindings
from wireproof_plugins.lib.command.output import shows_colour, warn
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.run.api import Contracts, apis_of
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup
from wireproof_plugins.lib.traffic.har_writer import HarWriter, read_back
from wireproof_plugins.lib.traffic.recording import LiveCall

_FINDINGS_PRINTED, _OUTCOMES_REMEMBERED = 1_000, 50_000


def start_run(
    target: ProxyTarget,
    engine: Engine,
    contract: Contracts,
    servers: Sequence[str],
    webhooks: Sequence[str],
    packs: Sequence[str],
) -> LiveRun:
    """Start a live run that expects the API at the target, under the contract's base paths.

    If `servers` are given, their base paths are used instead.
    """

    def router_at_target(loaded: Contract, given: Sequence[str]) -> Router:
        bases = ["/".join((target.origin, *server.base)) for server in Router(loaded, given).servers]
        return Router(loaded, bases if given else [target.url, *bases])

    apis = [replace(api, make_router=router_at_target) for api in apis_of(contract, servers, webhooks)]
    # If one API was named, the target is its server, and another keeps only a base path of its own.
    taken = {server for api in apis if api.is_judged for server in api.served_at}
    apis = [api for api in apis if api.is_judged or taken.isdisjoint(api.served_at)]
    return LiveRun(Setup(Inputs(engine, apis, packs=packs)))


class CallRecorder:
    """Takes the proxy's calls, and prints each new finding as it appears."""

    def __init__(self, har: Path | None, run: LiveRun | None, delivery: Delivery) -> None:
        self._recorded = delivery.config.as_recorded(har or "proxy")
        self._writer = HarWriter(har) if har else None
        self._run, self._news = run, LiveFindings(delivery)
        self._warnings: set[str] = set()
        self._seen_ids: set[str] = set()
        self._printed = 0
        self.calls = 0
        self.problem: InputError | None = None
        """The reason why the capture is incomplete, if it is."""

    def saw(self, call: LiveCall) -> None:
        self.calls += 1
        entry = call.har_entry()
        if self._writer and not self.problem:
            try:
                self._writer.add(entry)
            except InputError as error:  # Clients are still served.
                self.problem = error
                warn(str(error))
        if call.error and not call.response:
            self._warn_once(f"a call got no answer: {call.error}")
        if self._run:  # Judge later, so that the response is not delayed.
            asyncio.get_running_loop().call_soon(self._judge, self._run, entry)

    def refused(self, why: str) -> None:
        self._warn_once(f"a request was not passed on: {why}")
        if self._run:
            self._run.count_refused()

    @property
    def has_written(self) -> bool:
        return bool(self._writer and self._writer.has_written)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _judge(self, run: LiveRun, entry: bytes) -> None:
        outcomes = run.feed(read_back(entry, self._recorded), str(self._recorded))
        if self._printed >= _FINDINGS_PRINTED:
            self._warn_once("further findings show only in the report")
            return
        new = [
            outcome for outcome in outcomes if outcome.verdict != "PASS" and outcome.id not in self._seen_ids
        ]
        if len(self._seen_ids) < _OUTCOMES_REMEMBERED:
            self._seen_ids.update(outcome.id for outcome in new)
        if (findings := self._news.findings(new)) and sys.stderr:
            self._printed += len(findings)
            view = View(colour=shows_colour(sys.stderr))
            with suppress(OSError):  # A closed stderr must not cost the final report.
                print(self._news.text(findings, view), file=sys.stderr, flush=True)

    def _warn_once(self, line: str) -> None:
        if line not in self._warnings:
            self._warnings.add(line)
            warn(line)
