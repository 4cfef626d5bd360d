"""Runs beside the tests: assigns each HTTP call to its test, and fails a test whose calls give a FAIL."""

from collections import Counter
from collections.abc import Callable, Generator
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
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.pytest_plugin.clients import tap_clients
from wireproof_plugins.pytest_plugin.messages import CARRIER, Batch, Entry, Message
from wireproof_plugins.pytest_plugin.options import EXCUSE
from wireproof_plugins.pytest_plugin.settings import Settings
from wireproof_plugins.pytest_plugin.tap import Tap, Tapped

__tracebackhide__ = True
Wrapper = Generator[None, Any, Any]
_CREDENTIALS_RULE = "RQ-007"
_PLACE = pytest.StashKey[tuple[str, int]]()


@dataclass(eq=False)
class _Owner:
    """A test, with the fixtures that are its alone, or else a fixture that tests share."""

    name: str
    node: Any = None
    order: int | None = None
    phase: str = ""


class Watcher:
    def __init__(self, settings: Settings, send: Callable[[Message], None] | None) -> None:
        """With no `send`, this is one of xdist's workers."""
        self._judge, self._news, self._send = settings.judge, LiveFindings(settings.delivery), send
        self._tap: Tap[_Owner] = Tap(_Owner(OUTSIDE_ANY_TEST))
        self._run: LiveRun | None = None
        self._outbox, self._orders = Message(), count()
        matcher = self._judge.matcher  # a fixture gives its contract only after the tests are named
        self._names = PrintableIds(matcher.contract.vocabulary if matcher else API_WORDS)
        self.close = tap_clients(self._tap)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Before other plugins shuffle the tests, and xdist renames them."""
        item.stash[_PLACE] = self._names.of(item), next(self._orders)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        name, order = item.stash.get(_PLACE, None) or (self._names.of(item), next(self._orders))
        return (yield from self._owned_by(_Owner(name, item, order)))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Wrapper:
        if fixturedef.argname == self._judge.fixture:  # asking the app for its contract is no test
            return (yield from self._owned_by(None))
        if request.scope == "function":
            return (yield)
        name = f"fixture {fixturedef.argname}" + (f" of {request.node.nodeid}" if request.node.nodeid else "")
        earlier: list[_Owner | None] = []

        def begin_teardown() -> None:
            earlier.append(self._tap.owner)
            self._tap.owner = _Owner(name, request.node, phase="teardown")

        # The last finalizer runs first, so these two enclose the fixture's own.
        request.addfinalizer(lambda: setattr(self._tap, "owner", earlier.pop()))
        try:
            return (yield from self._owned_by(_Owner(name, request.node, phase="setup")))
        finally:
            request.addfinalizer(begin_teardown)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        result = yield
        if self._judge.fixture and not self._judge.matcher and hasattr(item, "_request"):
            self._take_contract(item._request)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        return (yield from self._judged(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        return (yield from self._judged(item, "teardown"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        """Each message leaves with its test, so a worker that crashes takes no other test's calls along."""
        if not (message := self._deliver()):
            return (yield)
        setattr(report, CARRIER, message)
        try:
            return (yield)
        finally:
            delattr(report, CARRIER)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._gather(None, everything=True)
        if message := self._deliver():
            session.config.workeroutput[CARRIER] = message  # type: ignore[attr-defined]

    def _owned_by(self, owner: _Owner | None) -> Wrapper:
        earlier, self._tap.owner = self._tap.owner, owner
        try:
            return (yield)
        finally:
            self._tap.owner = earlier

    def _take_contract(self, request: pytest.FixtureRequest) -> None:
        name = str(self._judge.fixture)
        try:
            supplied = self._judge.supplied(request.getfixturevalue(name))
            self._judge.load(supplied)
        except pytest.FixtureLookupError as error:
            if error.argname == name:  # it may be in the conftest.py of other tests
                return
            raise
        except InputError as error:
            _fail(f"wireproof: {visible(str(error))}")
        self._outbox.contract = supplied

    def _judged(self, item: pytest.Item, phase: str) -> Wrapper:
        try:
            result = yield
        except BaseException:
            if failures := self._gather(item):
                item.add_report_section(phase, "wireproof", self._explanation(failures))
            raise
        if failures := self._gather(item):
            _fail(self._explanation(failures))
        if phase == "call":
            try:
                self._excused(item)
            except InputError as error:
                _fail(f"{EXCUSE}: {visible(str(error))}")
        return result

    def _gather(self, item: pytest.Item | None, *, everything: bool = False) -> list[Outcome]:
        """Puts the calls so far in the outbox. Gives the findings for which `item` must fail."""
        batches: dict[_Owner, Batch] = {}
        for owner, tapped in self._tap.take(everything):
            with self._tap.tolerance:
                entry = self._entry(owner, tapped)
                batch = batches.setdefault(owner, Batch(owner.name, owner.order, owner.phase, []))
                batch.entries.append(Entry(entry, tapped.in_process))
        self._outbox.batches += batches.values()
        if not (item and self._judge.matcher):
            return []
        run = self._run = self._run or self._judge.new_run()
        own = [entry for owner, batch in batches.items() if owner.node is item for entry in batch.entries]
        return self._news.failures([outcome for entry in own for outcome in self._judge.feed(run, entry)])

    def _entry(self, owner: _Owner, tapped: Tapped) -> bytes:
        try:
            excused = self._excused(owner.node)
        except InputError:  # the test fails for it
            excused = set()
        if tapped.bypasses_authentication:
            excused.add(_CREDENTIALS_RULE)
        tapped.call.test, tapped.call.excused = owner.name, tuple(sorted(excused))
        return tapped.call.har_entry()

    def _excused(self, node: Any) -> set[str]:
        marks = node.iter_markers(EXCUSE) if node else ()
        return {rule for mark in marks for rule in self._judge.rule_ids(mark.args)}

    def _explanation(self, failures: list[Outcome]) -> str:
        assert self._judge.matcher
        findings = self._news.text(self._judge.matcher.with_lines(failures), View())
        rules = ", ".join(f'"{rule}"' for rule in sorted({found.rule for found in failures}))
        return f"{findings}\nIf the test does this on purpose: @pytest.mark.{EXCUSE}({rules})"

    def _deliver(self) -> bytes | None:
        """Sends the outbox, or in a worker, gives it to be carried."""
        message, self._outbox = self._outbox, Message()
        message.misses = self._tap.take_misses()
        if message and self._send:
            self._send(message)
        return msgspec.msgpack.encode(message) if message and not self._send else None


def _fail(message: str) -> NoReturn:
    __tracebackhide__ = False  # with no frame to show, pytest adds a remark to the message
    raise pytest.fail.Exception(message, pytrace=False) from None


class PrintableIds:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._cases = Counter[str]()

    def of(self, item: pytest.Item) -> str:
        """Its id, or with the case's number, as in `test_login[#2]`. Ask once for each test, as collected."""
        if not (case := getattr(item, "callspec", None)):
            return item.nodeid
        function = item.nodeid.removesuffix(f"[{case.id}]")
        self._cases[function] += 1
        values = {
            name: each.decode("latin-1") if isinstance(each, bytes) else each
            for name, each in case.params.items()
        }
        spelled = (
            name for name, value in values.items() if isinstance(value, str) and value and value in case.id
        )
        if any(map(names_a_credential, spelled)) or not is_printable_case(case.id, self._vocabulary):
            return f"{function}[#{self._cases[function]}]"
        return item.nodeid
