"""Collects a whole pytest run's calls, writes the capture and the report, and sets the exit status."""

import shlex
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import chdir, closing, redirect_stderr
from hashlib import sha256
from io import StringIO
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from wireproof import InputError, Report, View
from wireproof_plugins.lib.base.paths import with_slashes
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import PART_BITS
from wireproof_plugins.lib.traffic.har_writer import EntrySpan, HarWriter
from wireproof_plugins.lib.traffic.observer import Gap
from wireproof_plugins.pytest_plugin.messages import MESSAGE_ATTRIBUTE, CallBatch, WatcherMessage
from wireproof_plugins.pytest_plugin.options import EXCUSE_MARKER, FLAG_PREFIX, in_pytests_words
from wireproof_plugins.pytest_plugin.patches import CLIENTS, FRAMEWORKS
from wireproof_plugins.pytest_plugin.runs import SuiteRuns, join_reports
from wireproof_plugins.pytest_plugin.settings import PytestSettings
from wireproof_plugins.pytest_plugin.snapshot import CHANGES, Snapshot, is_variant, is_within, pair_up

_FIRST_TEST_PART = 1 << (PART_BITS - 1)
"""The part number of the first test. Parts order the calls, and lower ones belong to shared fixtures."""
_NAMED_IN_TEXT_REPORT, _OPERATIONS_LISTED = 3, 30
_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_TURNING_ON = ("--wireproof", "--wireproof-har", "--wireproof-snapshot", "--wireproof-update-snapshot")
_NO_CALL = f"""no test made a call that the plugin saw, so nothing was checked.
It sees {CLIENTS}.
For any other client, wrap the app in WsgiMiddleware or AsgiMiddleware, from {__package__}.middleware."""
_NO_CONTRACT = f"""no contract was found for the tests' {{calls}}.
It looked for 'contract' in wireproof.yaml, and in this process for an app of {FRAMEWORKS}.
Give --wireproof=FILE, or return the contract from pytest_wireproof_contract(app) in conftest.py."""
_NO_SNAPSHOT = f"""Give --wireproof-snapshot=FILE once for each app.
If only tests use an app, mark them @pytest.mark.{EXCUSE_MARKER}("{CHANGES}")."""


class Reporter:
    """The pytest plugin that runs in the main process and receives every watcher's messages."""

    def __init__(self, settings: PytestSettings) -> None:
        self._settings, self._judge = settings, settings.judge
        self._har = HarWriter(settings.har) if settings.har else None
        self._source = with_slashes(settings.har or "pytest")
        self._runs = SuiteRuns(self._judge, self._source)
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
        self._gaps.update(
            Gap(
                "a call that can be recorded",
                error,
                fix="Make the call in another way, or with another client",
            )
            for error in message.misses
        )
        self._waiting += message.batches
        if message.problem:
            self._problem = InputError(message.problem)
        try:
            for key in message.contracts.keys() - self._judge.contracts.keys():
                self._judge.load(message.contracts[key], key)
            while self._waiting and not self._judge.awaits_fixture:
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
                status = max(self._finish_capture(), self._conclude(session))
            except InputError as error:
                self._notes += map(visible, f"wireproof: {in_pytests_words(str(error))}".split("\n"))
        self._notes += in_pytests_words(warnings.getvalue()).splitlines()
        session.exitstatus = session.exitstatus or status
        return result

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("wireproof")
        if self._gated:
            delivery = self._settings.delivery
            view = View(verbose=delivery.verbose, colour=terminalreporter.hasmarkup, flag_prefix=FLAG_PREFIX)
            terminalreporter.write(delivery.rendered(self._gated, "text", view))
            if not delivery.verbose:
                terminalreporter.write("".join(f"{line}\n" for line in _never_called(self._gated)))
        for note in self._notes:
            terminalreporter.line(note)

    def _note_early_stop(self, why: str) -> None:
        self._stopped_early = True
        self._gaps.add(Gap("the calls of every test", why, fix="Run the tests again, to their end"))

    def _receive_carried(self, carrier: dict[str, Any]) -> None:
        if carried := carrier.pop(MESSAGE_ATTRIBUTE, None):
            self.receive(msgspec.msgpack.decode(carried, type=WatcherMessage))

    def _judge_and_record(self, batch: CallBatch) -> None:
        part = self._shared_part(batch) if batch.order is None else _FIRST_TEST_PART + batch.order
        if part is None:
            return
        for entry in batch.entries:
            self._calls += 1
            if self._judge.is_wanted:
                self._runs.judge(entry, part)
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

    def _conclude(self, session: pytest.Session) -> pytest.ExitCode:
        """Apply the gate, write the reports, and return the exit status."""
        if self._problem:
            raise self._problem
        config, delivery = session.config, self._settings.delivery
        is_picked = _is_picked_by_user(config)
        may_be_idle = is_picked and not _is_on_by_flag(config)
        if delivery.write_baseline and (self._stopped_early or not self._calls):
            raise InputError(
                f"{delivery.write_baseline} is left as it is: the run stopped early or made no call"
            )
        has_passed = session.exitstatus == pytest.ExitCode.OK
        if has_passed and not (self._calls or self._waiting or may_be_idle or delivery.soft_fail):
            raise InputError(_NO_CALL)
        if not self._judge.contracts:
            self._explain_lack_of_contract(may_be_idle)
            return pytest.ExitCode.OK
        delivery = replace(
            delivery,
            # A test that failed may not have made all its calls.
            is_partial=self._has_deselected or _is_narrowed(config) or bool(session.testsfailed),
            needs_evidence=bool(self._calls or self._gaps) and not (may_be_idle and self._judge.asks_apps),
        )
        pairs = self._pair_snapshots(is_whole_suite=not (is_picked or self._stopped_early))
        gated = self._gated = delivery.gated(self._report(pairs))
        delivery.write_reports(gated, flag_prefix=FLAG_PREFIX)
        self._notes += self._how_to_show(gated, pairs)
        is_all_paired = self._is_all_paired(pairs, may_skip_some=may_be_idle or (is_picked and bool(pairs)))
        if delivery.soft_fail:
            return pytest.ExitCode.OK
        if GateResult.of(gated).tripped:
            return pytest.ExitCode.TESTS_FAILED
        return pytest.ExitCode.OK if is_all_paired else pytest.ExitCode.USAGE_ERROR

    def _how_to_show(self, gated: Report, pairs: Mapping[str, Snapshot]) -> Iterator[str]:
        """Yield the command that shows a finding's exchange, if the contract and the calls are in files."""
        contract, *others = self._judge.contracts.values()
        snapshot = next(iter(pairs.values()), None)
        file = str(snapshot.file) if snapshot and snapshot.is_updating else contract.file
        if self._har and file and not others and any(found.evidence for found in gated.failures):
            bases = sorted({server.base_path or "/" for server in contract.matcher.router.servers})
            flags = [f"--server={server}" for server in self._judge.servers or bases]
            flags += (f"--overlay={overlay}" for overlay in self._judge.overlays)
            command = shlex.join(["wireproof", "show", file, self._source, *flags, "--id", "ID"])
            yield f"For the exchange behind a finding: {visible(command)}"

    def _explain_lack_of_contract(self, may_be_idle: bool) -> None:
        """Raise `InputError` if there were calls that should have been judged, or else leave a note."""
        if self._waiting:
            raise InputError(
                f"no test that ran could get the fixture '{self._judge.fixture}'; define it in conftest.py"
            )
        if self._calls and self._judge.asks_apps and not may_be_idle:
            raise InputError(_NO_CONTRACT.format(calls=counted(self._calls, "call")))
        if self._judge.is_wanted:
            self._notes.append("wireproof: nothing was checked, because no test that ran called the app")

    def _report(self, pairs: Mapping[str, Snapshot]) -> Report:
        """Return the report on the calls, with the changes since each snapshot."""
        contracts = self._judge.contracts
        main = next(iter(pairs or self._runs.busiest_first()))
        self._notes += (f"wireproof: {visible(line)}" for line in self._judge.idle_actions[main])
        if len(contracts) > 1:
            self._notes.append(
                f"wireproof: the tests called apps with {len(contracts):,} different contracts. All were "
                f"checked, but the count of operations covers only {visible(contracts[main].title)}"
            )
        if not self._calls:
            self._gaps.add(
                Gap(
                    "an HTTP call from a test",
                    "none",
                    fix="Run tests that call the API with a supported HTTP client",
                )
            )
        report, engine = self._runs.report(main, self._gaps), self._settings.delivery.config.engine
        for key, snapshot in pairs.items():
            app = contracts[key]
            if snapshot.is_updating:
                snapshot.write(app.document)
                changes, note = None, f"wrote the contract of the app {app.title} to {snapshot.file}"
            else:
                changes, note = snapshot.review(engine, app.source, app.document, self._runs.callers(key))
            self._notes.append(f"wireproof: {visible(note)}")
            report = join_reports(report, changes) if changes else report
        return report

    def _pair_snapshots(self, *, is_whole_suite: bool) -> dict[str, Snapshot]:
        """Return the snapshot of each app that has one, by the key of its contract."""
        if not self._settings.snapshots:
            return {}
        needed = self._runs.tests_that_need_snapshots()
        apps = {key: self._judge.contracts[key].document for key in self._runs.busiest_first()}
        ranked = sorted(apps.items(), key=lambda app: (not app[1].get("paths"), app[0] not in needed))
        return pair_up(self._settings.snapshots, dict(ranked), is_whole_suite=is_whole_suite)

    def _is_all_paired(self, pairs: Mapping[str, Snapshot], *, may_skip_some: bool) -> bool:
        """False if an app has no snapshot or a snapshot no app, and so went unchecked. Notes say which."""
        if not self._settings.snapshots:
            return True
        contracts, problems = self._judge.contracts, []
        held = [contracts[key].document for key in pairs]
        for key, test in sorted(self._runs.tests_that_need_snapshots().items(), key=lambda pair: pair[::-1]):
            app = contracts[key]
            called = f"{app.title}, which {test or 'a test'} calls"
            if not app.document.get("paths") or any(is_within(app.document, other) for other in held):
                continue
            if any(is_variant(app.document, other) for other in held):
                self._notes.append(f"wireproof: no snapshot has the routes added to {visible(called)}")
            else:
                problems.append(f"wireproof: there is no snapshot for the app {visible(called)}")
        self._notes += [*problems, _NO_SNAPSHOT] if problems else []
        idle = [str(snapshot.file) for snapshot in self._settings.snapshots if snapshot not in pairs.values()]
        self._notes += (f"wireproof: {visible(file)} was skipped: no test called its app" for file in idle)
        return not problems and (may_skip_some or not idle)


def _never_called(report: Report) -> Iterator[str]:
    """Yield lines that list the operations that no test called. The text report names only a few."""
    contract = Coverage.of(report).contract
    never = contract.operations.never_exercised if contract else []
    if len(never) > _NAMED_IN_TEXT_REPORT:
        yield f"\nNo test called {counted(len(never), 'operation')}:"
        yield from (f"  {visible(name)}" for name in never[:_OPERATIONS_LISTED])
        if len(never) > _OPERATIONS_LISTED:
            yield f"  and {len(never) - _OPERATIONS_LISTED:,} more; --wireproof-verbose shows all"


def _is_narrowed(config: pytest.Config) -> bool:
    """True if an option or the paths on the command line leave some tests out."""
    return any(config.getoption(name, None) for name in _SELECTING_OPTIONS) or not _names_all(config, ".")


def _is_picked_by_user(config: pytest.Config) -> bool:
    """True if the command line leaves some tests out. A filter in `addopts` is part of the whole run."""
    typed = config._parser.parse_known_args(list(config.invocation_params.args))
    is_filtered = any(getattr(typed, name, None) for name in _SELECTING_OPTIONS)
    return is_filtered or not (_names_all(config, "tests") or _names_all(config, "test"))


def _is_on_by_flag(config: pytest.Config) -> bool:
    """True if the command line turns the plugin on, and not only a file."""
    flags = {argument.partition("=")[0] for argument in map(str, config.invocation_params.args)}
    return not flags.isdisjoint(_TURNING_ON)


def _names_all(config: pytest.Config, suite: str) -> bool:
    """True if the arguments cover `testpaths` or, if that is not set, the folder `suite`."""
    named = {(config.invocation_params.dir / path).resolve() for path in config.args}
    everything = [(config.rootpath / path).resolve() for path in config.getini("testpaths") or [suite]]
    return config.args_source == config.ArgsSource.TESTPATHS or all(
        not named.isdisjoint([folder, *folder.parents]) for folder in everything
    )
