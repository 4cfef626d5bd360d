"""Collects a whole pytest run's calls, writes the capture and the report, and sets the exit status."""

import dataclasses
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import chdir, closing, redirect_stderr
from hashlib import sha256
from io import StringIO
from typing import Any
from urllib.parse import urlsplit

import msgspec
import pytest
from msgspec.structs import replace

from wireproof import InputError, Report, View
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import PART_BITS, LiveRun
from wireproof_plugins.lib.traffic.har_writer import EntrySpan, HarWriter
from wireproof_plugins.lib.traffic.observer import Gap
from wireproof_plugins.pytest_plugin.judge import is_loopback
from wireproof_plugins.pytest_plugin.messages import MESSAGE_ATTRIBUTE, CallBatch, WatcherMessage
from wireproof_plugins.pytest_plugin.settings import PytestSettings

_FIRST_TEST_PART = 1 << (PART_BITS - 1)
"""The part number of the first test. Parts order the calls, and lower ones belong to shared fixtures."""
_FIRST_SPARE_PORT = 32768
_NAMED_IN_TEXT_REPORT, _OPERATIONS_LISTED = 3, 30
_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")


class Reporter:
    """The pytest plugin that runs in the main process and receives every watcher's messages."""

    def __init__(self, settings: PytestSettings) -> None:
        self._settings, self._judge = settings, settings.judge
        self._har = HarWriter(settings.har) if settings.har else None
        self._source = str(settings.har or "pytest")
        self._run: LiveRun | None = None
        self._waiting: list[CallBatch] = []
        self._spans: list[tuple[int, EntrySpan]] = []
        self._seen_fixture_calls: set[tuple[Any, ...]] = set()
        self._gaps: set[Gap] = set()
        self._problem: InputError | None = None
        self._har_problem: InputError | None = None
        self._calls, self._stopped_early, self._has_deselected = 0, False, False
        self._notes: list[str] = []
        self._gated: Report | None = None

    def receive(self, message: WatcherMessage) -> None:
        """Judge and record a message's calls, or hold them until a fixture has given the contract."""
        self._gaps.update(Gap("a call that can be recorded", error) for error in message.misses)
        self._waiting += message.batches
        try:
            if message.contract and not self._judge.matcher:
                self._judge.load(message.contract)
            while self._waiting and (self._judge.matcher or not self._judge.is_wanted):
                self._judge_and_record(self._waiting.pop(0))
        except InputError as error:  # The tests go on, and the run fails at its end.
            self._problem = error

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        """Remove the calls from the report before a plugin that logs reports can see them."""
        self._receive_carried(vars(report))
        return (yield)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        """Note that tests were left out. Plugins that split a suite into shards call this too."""
        self._has_deselected |= bool(items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._receive_carried(getattr(node, "workeroutput", {}))
        if error:
            self._note_early_stop("a worker crashed")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        if session.shouldstop or session.shouldfail or session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self._note_early_stop("the run stopped early")
        status = pytest.ExitCode.USAGE_ERROR
        with chdir(self._settings.home), redirect_stderr(StringIO()) as warnings:
            try:
                is_partial = self._has_deselected or _is_partial(session)
                status = max(self._finish_capture(), self._conclude(is_partial))
            except InputError as error:
                self._notes.append(f"wireproof: {visible(str(error))}")
        self._notes += warnings.getvalue().splitlines()
        session.exitstatus = session.exitstatus or status
        return result

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("wireproof")
        if self._gated:
            delivery = self._settings.delivery
            view = View(verbose=delivery.verbose, colour=terminalreporter.hasmarkup)
            terminalreporter.write(delivery.rendered(self._gated, "text", view))
            if not delivery.verbose:
                terminalreporter.write("".join(f"{line}\n" for line in _never_called(self._gated)))
        for note in self._notes:
            terminalreporter.line(note)

    def _note_early_stop(self, why: str) -> None:
        self._stopped_early = True
        self._gaps.add(Gap("the calls of every test", why))

    def _receive_carried(self, carrier: dict[str, Any]) -> None:
        if carried := carrier.pop(MESSAGE_ATTRIBUTE, None):
            self.receive(msgspec.msgpack.decode(carried, type=WatcherMessage))

    def _judge_and_record(self, batch: CallBatch) -> None:
        part = self._shared_part(batch) if batch.order is None else _FIRST_TEST_PART + batch.order
        if part is None:
            return
        for entry in batch.entries:
            self._calls += 1
            if self._judge.matcher:
                self._judge.feed(self._live_run(), entry, self._source, part)
            if self._har and not self._har_problem:
                try:
                    self._spans.append((part, self._har.add(entry.har)))
                except InputError as error:  # The calls are still judged.
                    self._har_problem = error

    def _shared_part(self, batch: CallBatch) -> int | None:
        """Return the part number for a shared fixture's calls, or `None` if they repeat earlier ones.

        Each xdist worker sets the fixture up again, and the report must not depend on how many there are.
        """
        placements = list(map(self._judge.place, batch.entries))
        outline = (
            batch.test,
            batch.phase,
            *((placement.exchange.label, placement.exchange.status) for placement in placements),
        )
        shown = outline, *(placement.subjects for placement in placements)
        if shown in self._seen_fixture_calls:
            return None
        self._seen_fixture_calls.add(shown)
        return int.from_bytes(sha256(ascii(outline).encode()).digest()) % _FIRST_TEST_PART

    def _live_run(self) -> LiveRun:
        self._run = self._run or self._judge.new_run()
        return self._run

    def _finish_capture(self) -> pytest.ExitCode:
        if not self._har:
            return pytest.ExitCode.OK
        try:
            with closing(self._har):
                if self._har_problem:
                    raise self._har_problem
                # The report's evidence numbers the entries in suite order, so the capture must match.
                if self._spans != (ordered := sorted(self._spans)):
                    self._har.reorder(span for _, span in ordered)
        except InputError as error:
            self._notes.append(f"wireproof: {visible(str(error))}")
            return pytest.ExitCode.USAGE_ERROR
        done = f"wrote {counted(self._calls, 'call')}" if self._har.has_written else "wrote nothing"
        self._notes.append(f"wireproof: {done} to {visible(self._source)}")
        return pytest.ExitCode.OK

    def _conclude(self, is_partial: bool) -> pytest.ExitCode:
        """Apply the gate, write the reports, and return the exit status."""
        self._notes += (f"wireproof: {visible(line)}" for line in self._judge.idle_actions)
        if self._problem:
            raise self._problem
        if not self._judge.is_wanted:
            return pytest.ExitCode.OK
        if not self._judge.matcher:
            if self._waiting:
                raise InputError(f"no test that ran could get the fixture '{self._judge.fixture}'")
            self._notes.append("wireproof: no call was made, and no test gave the contract")
            return pytest.ExitCode.OK
        delivery = dataclasses.replace(
            self._settings.delivery, is_partial=is_partial, needs_evidence=bool(self._calls or self._gaps)
        )
        if delivery.write_baseline and (self._stopped_early or not self._calls):
            raise InputError(
                f"{delivery.write_baseline} is left as it is: the run stopped early or made no call"
            )
        gated = self._gated = delivery.gated(self._report())
        delivery.write_reports(gated)
        contract = Coverage.of(gated).contract
        if contract and (contract.other_origins or contract.suggested_servers):
            self._notes.append("wireproof: under pytest, --server is --wireproof-server")
        has_failed = GateResult.of(gated).tripped and not delivery.soft_fail
        return pytest.ExitCode.TESTS_FAILED if has_failed else pytest.ExitCode.OK

    def _report(self) -> Report:
        run = self._live_run()
        if not self._calls:
            self._gaps.add(Gap("an HTTP call from a test", "none"))
        for gap in sorted(self._gaps, key=lambda gap: (gap.what, gap.problem)):
            run.add_gap(gap)
        try:
            report = run.report()
        except InputError as error:
            raise InputError(f"{error} (under pytest, the flag is --wireproof-server)") from None
        return report.with_coverage(_without_spare_ports(Coverage.of(report)))


def _is_partial(session: pytest.Session) -> bool:
    """True if tests were left out, or if any failed and so may not have made all its calls."""
    config = session.config
    is_narrowed = any(config.getoption(name, None) for name in _SELECTING_OPTIONS)
    named = {(config.invocation_params.dir / path).resolve() for path in config.args}
    everything = [(config.rootpath / path).resolve() for path in config.getini("testpaths") or ["."]]
    is_all_named = config.args_source == config.ArgsSource.TESTPATHS or all(
        not named.isdisjoint([folder, *folder.parents]) for folder in everything
    )
    return is_narrowed or not is_all_named or bool(session.testsfailed)


def _never_called(report: Report) -> Iterator[str]:
    """Yield lines that list the operations that no test called. The text report names only a few."""
    contract = Coverage.of(report).contract
    never = contract.operations.never_exercised if contract else []
    if len(never) > _NAMED_IN_TEXT_REPORT:
        yield f"\nNo test called {counted(len(never), 'operation')}:"
        yield from (f"  {visible(name)}" for name in never[:_OPERATIONS_LISTED])
        if len(never) > _OPERATIONS_LISTED:
            yield f"  and {len(never) - _OPERATIONS_LISTED:,} more; --wireproof-verbose shows all"


def _without_spare_ports(coverage: Coverage) -> Coverage:
    contract, others = coverage.contract, Counter[str]()
    assert contract
    for origin, count in contract.other_origins.items():
        others[_without_spare_port(origin)] += count
    stable = replace(
        contract,
        origins=sorted(set(map(_without_spare_port, contract.origins))),
        other_origins=dict(others.most_common()),
        suggested_servers=sorted(set(map(_without_spare_port, contract.suggested_servers))),
    )
    return replace(coverage, contract=stable)


def _without_spare_port(url: str) -> str:
    """Replace a port that the system picked with `*`, since it differs for each run and worker."""
    parts = urlsplit(url)
    is_spare = is_loopback(parts.hostname or "") and (parts.port or 0) >= _FIRST_SPARE_PORT
    return url.replace(f":{parts.port}", ":*", 1) if is_spare else url
