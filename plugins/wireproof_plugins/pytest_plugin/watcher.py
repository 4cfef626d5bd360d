"""Runs beside the tests: assigns each HTTP call to its test, and fails a test whose calls give a FAIL."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, NoReturn

import msgspec
import pytest

from wireproof import InputError, Outcome, View
from wireproof_plugins.lib.base.names import OUTSIDE_ANY_TEST, is_printable_case
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.lib.base.vocabulary import API_WORDS, Vocabulary
from wireproof_plugins.lib.command.delivery import LiveFindings
from wireproof_plugins.lib.http.secrets import names_a_credential
from wireproof_plugins.pytest_plugin.apps import AppContracts
from wireproof_plugins.pytest_plugin.messages import (
    MESSAGE_ATTRIBUTE,
    NAMED,
    CallBatch,
    RecordedCall,
    WatcherMessage,
)
from wireproof_plugins.pytest_plugin.options import EXCUSE_MARKER, FLAG_PREFIX, in_pytests_words
from wireproof_plugins.pytest_plugin.patches import apply_patches
from wireproof_plugins.pytest_plugin.runs import SuiteRuns
from wireproof_plugins.pytest_plugin.settings import PytestSettings
from wireproof_plugins.pytest_plugin.snapshot import CHANGES
from wireproof_plugins.pytest_plugin.tap import Tap, TappedCall

__tracebackhide__ = True
Wrapper = Generator[None, Any, Any]
_CREDENTIALS_RULE = "RQ-007"
_NAME_AND_ORDER = pytest.StashKey[tuple[str, int]]()


@dataclass(eq=False)
class _CallOwner:
    """What a call is attributed to: a test with its own fixtures, or a fixture that tests share."""

    name: str
    node: Any = None
    order: int | None = None
    phase: str = ""


class Watcher:
    """The pytest plugin that runs in each process that runs tests."""

    def __init__(
        self,
        settings: PytestSettings,
        ask_hook: Callable[..., object],
        send: Callable[[WatcherMessage], None] | None,
    ) -> None:
        """`send` is `None` in an xdist worker, whose messages travel on the tests' reports."""
        self._judge, self._news, self._send = settings.judge, LiveFindings(settings.delivery), send
        self._tap: Tap[_CallOwner] = Tap(_CallOwner(OUTSIDE_ANY_TEST), finds_apps=self._judge.asks_apps)
        self._runs, self._apps = SuiteRuns(self._judge), AppContracts(self._judge, ask_hook)
        self._outbox, self._orders = WatcherMessage(), count()
        named = self._judge.contracts.get(NAMED)  # Any other contract comes too late to name the tests.
        self._names = PrintableIds(named.vocabulary if named else API_WORDS)
        self.close = apply_patches(self._tap)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Name and number the test now, before other plugins shuffle the tests or xdist renames them."""
        item.stash[_NAME_AND_ORDER] = self._names.of(item), next(self._orders)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        name, order = item.stash.get(_NAME_AND_ORDER, None) or (self._names.of(item), next(self._orders))
        return (yield from self._owned_by(_CallOwner(name, item, order)))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Wrapper:
        """Attribute the calls of a shared fixture to it, and not to the test that happens to start it."""
        if fixturedef.argname == self._judge.fixture:  # Fetching the contract is not a call to judge.
            return (yield from self._owned_by(None))
        if request.scope == "function":
            return (yield)
        name = f"fixture {fixturedef.argname}" + (f" of {request.node.nodeid}" if request.node.nodeid else "")
        earlier: list[_CallOwner | None] = []

        def begin_teardown() -> None:
            earlier.append(self._tap.owner)
            self._tap.owner = _CallOwner(name, request.node, phase="teardown")

        # The last finalizer runs first, so these two enclose the fixture's own.
        request.addfinalizer(lambda: setattr(self._tap, "owner", earlier.pop()))
        try:
            return (yield from self._owned_by(_CallOwner(name, request.node, phase="setup")))
        finally:
            request.addfinalizer(begin_teardown)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        result = yield
        if self._judge.awaits_fixture and hasattr(item, "_request"):
            self._load_contract_fixture(item._request)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        return (yield from self._run_and_judge(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        return (yield from self._run_and_judge(item, "teardown"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        """Send each test's calls with its report, so that a worker's crash loses no other test's calls."""
        if not (message := self._deliver()):
            return (yield)
        setattr(report, MESSAGE_ATTRIBUTE, message)
        try:
            return (yield)
        finally:
            delattr(report, MESSAGE_ATTRIBUTE)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._collect_calls(None, everything=True)
        if message := self._deliver():
            session.config.workeroutput[MESSAGE_ATTRIBUTE] = message  # type: ignore[attr-defined]

    def _owned_by(self, owner: _CallOwner | None) -> Wrapper:
        """Attribute calls to `owner` while the wrapped hook runs."""
        earlier, self._tap.owner = self._tap.owner, owner
        try:
            return (yield)
        finally:
            self._tap.owner = earlier

    def _load_contract_fixture(self, request: pytest.FixtureRequest) -> None:
        name = str(self._judge.fixture)
        try:
            supplied = self._judge.supplied(request.getfixturevalue(name), f"the fixture {name}")
            self._judge.load(supplied, NAMED)
        except pytest.FixtureLookupError as error:
            if error.argname == name:  # It may be in the conftest.py of other tests.
                return
            raise
        except InputError as error:
            _fail(f"wireproof: {visible(in_pytests_words(str(error)))}")
        self._outbox.contracts[NAMED] = supplied

    def _run_and_judge(self, item: pytest.Item, phase: str) -> Wrapper:
        """Run one phase of a test, and fail it if its calls give a FAIL."""
        try:
            result = yield
        except BaseException:
            if failures := self._collect_calls(item):
                item.add_report_section(phase, "wireproof", self._explanation(failures))
            raise
        if failures := self._collect_calls(item):
            _fail(self._explanation(failures))
        if phase == "call":
            try:
                self._excused_rules(item)
            except InputError as error:
                _fail(f"{EXCUSE_MARKER}: {visible(str(error))}")
        return result

    def _collect_calls(self, item: pytest.Item | None, *, everything: bool = False) -> list[Outcome]:
        """Move the calls so far to the outbox. Return the findings for which `item` must fail."""
        batches: dict[_CallOwner, CallBatch] = {}
        for owner, tapped in self._tap.take(everything):
            with self._tap.guard:
                entry = self._recorded(owner, tapped)
                batch = batches.setdefault(owner, CallBatch(owner.name, owner.order, owner.phase, []))
                batch.entries.append(entry)
        self._outbox.batches += batches.values()
        if not (item and self._judge.contracts):
            return []
        own = [entry for owner, batch in batches.items() if owner.node is item for entry in batch.entries]
        return self._failures(own)

    def _failures(self, entries: list[RecordedCall]) -> list[Outcome]:
        """Judge these calls, and return the findings that trip a gate, with their lines in the contract."""
        outcomes: dict[str, list[Outcome]] = {}
        for entry in entries:
            if entry.contract is not None:
                outcomes.setdefault(entry.contract, []).extend(self._runs.judge(entry))
        failures: list[Outcome] = []
        for key, judged in outcomes.items():
            if failed := self._news.failures(judged):
                failures += self._judge.contracts[key].with_lines(failed)
        return failures

    def _recorded(self, owner: _CallOwner, tapped: TappedCall) -> RecordedCall:
        if not self._judge.asks_apps:
            return RecordedCall(self._har_entry(owner, tapped), tapped.in_process)
        earlier, self._tap.owner = self._tap.owner, None  # Fetching a contract is not a call to judge.
        try:
            key = self._apps.contract_for(tapped)
        finally:
            self._tap.owner = earlier
        # The excuse is for a later run on the capture, which cannot ask the app what it leaves out.
        entry = self._har_entry(owner, tapped, excuses_all=bool(tapped.app and key is None))
        is_made_up = any(not mark.args or CHANGES in mark.args for mark in _excuses(owner.node))
        return RecordedCall(entry, tapped.in_process, key, bool(tapped.app), needs_snapshot=not is_made_up)

    def _har_entry(self, owner: _CallOwner, tapped: TappedCall, *, excuses_all: bool = False) -> bytes:
        try:
            excused = self._judge.rule_ids(()) if excuses_all else self._excused_rules(owner.node)
        except InputError:  # `_run_and_judge` fails the test for this.
            excused = set()
        if tapped.bypasses_authentication:
            excused.add(_CREDENTIALS_RULE)
        if tapped.in_process or tapped.app:  # The app answered, though over no connection.
            tapped.call.stand_in = ""
        tapped.call.test, tapped.call.excused = owner.name, tuple(sorted(excused))
        return tapped.call.har_entry()

    def _excused_rules(self, node: Any) -> set[str]:
        """Return the ids of the rules that the node's markers excuse."""
        return {rule for mark in _excuses(node) for rule in self._judge.rule_ids(mark.args)}

    def _explanation(self, failures: list[Outcome]) -> str:
        findings = self._news.text(failures, View(flag_prefix=FLAG_PREFIX))
        rules = ", ".join(f'"{rule}"' for rule in sorted({found.rule for found in failures}))
        return f"{findings}\nIf the test does this on purpose: @pytest.mark.{EXCUSE_MARKER}({rules})"

    def _deliver(self) -> bytes | None:
        """Send the outbox to the reporter. In an xdist worker, return it encoded for the caller to send."""
        message, self._outbox = self._outbox, WatcherMessage()
        message.misses = self._tap.take_misses()
        self._apps.hand_over(message)
        if message and self._send:
            self._send(message)
        return msgspec.msgpack.encode(message) if message and not self._send else None


def _excuses(node: Any) -> Iterable[pytest.Mark]:
    return node.iter_markers(EXCUSE_MARKER) if node else ()


def _fail(message: str) -> NoReturn:
    __tracebackhide__ = False  # With no frame to show, pytest would add a remark to the message.
    raise pytest.fail.Exception(message, pytrace=False) from None


class PrintableIds:
    """Names tests in a way that reports can print.

    A test's id spells out its parameters, which may be values that it sends or secrets from the environment.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._cases = Counter[str]()

    def of(self, item: pytest.Item) -> str:
        """Return the test's id, with the case's number in place of unsafe parameters: `test_login[#2]`.

        Call this once for each test, in the order of collection.
        """
        if not (case := getattr(item, "callspec", None)):
            return item.nodeid
        function = item.nodeid.removesuffix(f"[{case.id}]")
        self._cases[function] += 1
        values = {
            name: value.decode("latin-1") if isinstance(value, bytes) else value
            for name, value in case.params.items()
        }
        spelled = (
            name for name, value in values.items() if isinstance(value, str) and value and value in case.id
        )
        if any(map(names_a_credential, spelled)) or not is_printable_case(case.id, self._vocabulary):
            return f"{function}[#{self._cases[function]}]"
        return item.nodeid
