"""Loads contracts, from a file, a fixture or an app, and judges the tests' HTTP calls against them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, chdir
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from urllib.parse import urlsplit

from wireproof import InputError, Outcome, load_document, nearest
from wireproof_plugins.lib.base.paths import relative_name
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.command.config import Config
from wireproof_plugins.lib.http.exchange import Exchange, split_url
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.openapi.routes import Match, Route
from wireproof_plugins.lib.openapi.routing import Miss, Router
from wireproof_plugins.lib.openapi.servers import Server, is_loopback
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.api import Api, apis_of
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup, drift_rulebook
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.har_writer import read_back
from wireproof_plugins.lib.traffic.recorders import Capture
from wireproof_plugins.pytest_plugin.messages import NAMED, RecordedCall, SuppliedContract
from wireproof_plugins.pytest_plugin.options import FIXTURE_PREFIX
from wireproof_plugins.pytest_plugin.snapshot import Snapshot

_GENERATED_FILE = "the generated contract"
"""The temporary file of a contract that the user has no file for. Reports print this, so it has no suffix."""


class LocalRouter(Router):
    """A router that also matches calls to an in-process app, or to loopback, by their path alone.

    Tests call the API at a made-up host or a spare port, which no contract names as a server.
    """

    def __init__(self, contract: Contract, servers: Sequence[str]) -> None:
        super().__init__(contract, servers)
        self._has_named_servers = bool(servers)
        self.in_process = False
        """True if the call that is being routed did not leave the process."""
        self.reached_the_app = False
        """True if it is known to have reached the app that gave the contract."""

    def route(self, method: str, origin: str, path: str, *more: Any, **named: Any) -> Match | Miss | None:
        found = super().route(method, origin, path, *more, **named)
        if found and not isinstance(found, Miss):
            return found
        host = urlsplit(origin).hostname or ""
        is_local = self.in_process or (is_loopback(host) and not self._has_named_servers)
        if found is None and (is_local or self.reached_the_app):
            found = super().route(method, "", path, *more, **named)
            if isinstance(found, Miss):
                found = found._replace(is_certain=False)
        # An app that is called by a real name, or over a socket, may stand in for somebody else's API.
        is_ours = self.reached_the_app or (self.in_process and ("." not in host or is_loopback(host)))
        if isinstance(found, Miss) and is_ours:
            return found._replace(is_certain=True)
        return found

    def is_guess(self, origin: str, route: Route) -> bool:
        return not (self.in_process or self.reached_the_app) and super().is_guess(origin, route)


class _LocalServer(Server):
    """A base path at loopback, or at a made-up host such as `testserver`."""

    def serves(self, origin: str) -> bool:
        return "." not in (host := urlsplit(origin).hostname or "") or is_loopback(host)


class GatewayRouter(LocalRouter):
    """The router of one of the config's `apis`. Its servers also give the prefixes of its local calls."""

    def __init__(self, contract: Contract, servers: Sequence[str]) -> None:
        super().__init__(contract, servers)
        self._has_named_servers = False

    @property
    def claimed_servers(self) -> Sequence[Server]:
        return [*self.servers, *(_LocalServer("*", server.base) for server in self.servers)]


def fixture_named_by(contract: str) -> str | None:
    name = Path(contract).name  # The config prefixes `fixture:NAME` with its own folder.
    return name.removeprefix(FIXTURE_PREFIX) if name.startswith(FIXTURE_PREFIX) else None


class LoadedContract:
    """One contract, or all the config's `apis`, ready to judge calls."""

    def __init__(self, setup: Setup, source: ContractSource, document: Any, recorded: Capture) -> None:
        self.vocabulary = setup.vocabulary
        self.source = source
        """Where the contract is, without its overlays."""
        self.document = document
        """The contract's content, if there are snapshots to compare it with."""
        self._setup, self._recorded = setup, recorded
        self._routers = [cast(LocalRouter, api.matcher.router) for api in setup.inputs.apis]

    @property
    def matcher(self) -> Matcher:
        """The matcher of a lone contract."""
        assert self._setup.matcher
        return self._setup.matcher

    @property
    def file(self) -> str | None:
        """The user's file that holds the contract, if one does."""
        return None if self._setup.claims or self.source.name == _GENERATED_FILE else self.source.name

    @property
    def title(self) -> str:
        """The name by which a message refers to the contract."""
        info = self.matcher.contract.version.root.get("info")
        info = info if isinstance(info, dict) else {}
        title = repr(f"{info.get('title', '')} {info.get('version', '')}".strip())
        names = sorted(operation.name for operation in self.matcher.contract.operations)
        # Many apps keep the default title, and two versions of one may differ only in their base paths.
        if base := max((server.base_path for server in self.matcher.router.servers), default=""):
            title += f" at {base}"
        return f"{title} ({some_of(names, 1)})" if names else title

    def new_run(self) -> LiveRun:
        return LiveRun(self._setup)

    def feed(self, run: LiveRun, entry: RecordedCall, source: str, part: int | None) -> list[Outcome]:
        """Judge one call as part of `run`, and return its outcomes."""
        return run.feed(self._exchange_to_route(entry), source, part=part)

    def place(self, entry: RecordedCall) -> Placement:
        """Match one call to its operation without counting it in any run."""
        matcher = self._setup.for_exchange(exchange := self._exchange_to_route(entry)).matcher
        return matcher.place(exchange) if matcher else Placement(exchange)

    def with_lines(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Return the outcomes with their lines in the contract of their API."""
        by_api = grouped(outcomes, lambda outcome: outcome.api)
        return [
            found for alike in by_api for found in self._setup.apis[alike[0].api].matcher.with_lines(alike)
        ]

    def declares(self, method: str, url: str) -> bool:
        """True if an operation has this method and this URL's path."""
        return not isinstance(self.matcher.router.route(method.upper(), "", split_url(url)[1]), Miss | None)

    def _exchange_to_route(self, entry: RecordedCall) -> Exchange:
        for router in self._routers:
            router.in_process, router.reached_the_app = entry.in_process, entry.reached_an_app
        return read_back(entry.har, self._recorded)


class SuiteJudge:
    """Holds the contracts and the rules in one process. Those of a fixture or an app are loaded later."""

    def __init__(
        self,
        contract: str | tuple[Api, ...] | None,
        overlays: Sequence[Path],
        packs: Sequence[str],
        servers: Sequence[str],
        config: Config,
        snapshots: Sequence[Snapshot],
        *,
        is_wanted: bool,
    ) -> None:
        """With no `contract`, each app gives its own. `is_wanted` is false if calls are only recorded."""
        self._engine, self.servers, self._home = config.engine, servers, Path.cwd()
        self._webhooks, self._recorded = config.values.get("webhooks", ()), config.as_recorded("pytest")
        self.overlays, self._snapshots = overlays, snapshots
        self.idle_actions: dict[str, list[str]] = {}
        """For each contract, a warning for each overlay action that changed nothing."""
        self._rulebook = drift_rulebook(self._engine, packs)
        self._cleanup = ExitStack()
        self.fixture = fixture_named_by(contract) if isinstance(contract, str) else None
        self.is_wanted, self.asks_apps = is_wanted, is_wanted and not contract
        self.contracts: dict[str, LoadedContract] = {}
        if isinstance(contract, tuple):
            self._load_apis(contract)
        elif contract and not self.fixture:
            self.load(SuppliedContract(file=contract), NAMED)

    @property
    def awaits_fixture(self) -> bool:
        return bool(self.fixture) and not self.contracts

    def supplied(self, value: object, giver: str) -> SuppliedContract:
        """Turn what a fixture or a hook returned into a form that can be sent to another process."""
        if isinstance(value, str | os.PathLike):
            return SuppliedContract(file=relative_name(self._home / value, self._home))
        if not isinstance(value, Mapping):
            raise InputError(f"{giver} must return a contract as a dict, or a file's path")
        # Frameworks that generate a contract leave lazy strings and dates in it.
        return SuppliedContract(document=json.dumps(dict(value), default=str))

    def load(self, supplied: SuppliedContract, key: str) -> None:
        source = self._source_of(supplied, key)
        with chdir(self._home):  # A test may have changed directory.
            overlaid = Overlaid(source.name, self.overlays) if self.overlays else None
        servers = self.servers or supplied.bases
        api = Api(overlaid or source.name, servers, self._webhooks, home=source.home, make_router=LocalRouter)
        setup = Setup(Inputs(self._engine, [api], packs=self._rulebook))
        document = None
        if self._snapshots:
            text = supplied.document or json.dumps(load_document(source.home / source.name), default=str)
            document = json.loads(text)
        self.contracts[key] = LoadedContract(setup, source, document, self._recorded)
        self.idle_actions[key] = overlaid.idle if overlaid else []

    def _load_apis(self, configured: Sequence[Api]) -> None:
        apis = [replace(api, make_router=GatewayRouter) for api in apis_of(configured, self.servers)]
        setup = Setup(Inputs(self._engine, apis, packs=self._rulebook))
        source = ContractSource(str(apis[0].contract), self._home)
        self.contracts[NAMED] = LoadedContract(setup, source, None, self._recorded)
        self.idle_actions[NAMED] = [line for api in apis for line in getattr(api.contract, "idle", ())]

    def _source_of(self, supplied: SuppliedContract, key: str) -> ContractSource:
        """Return a file that holds the contract. A snapshot that is up to date gives findings real lines."""
        if supplied.file:
            return ContractSource(supplied.file, self._home)
        for snapshot in self._snapshots if key != NAMED else ():
            if snapshot.document == json.loads(supplied.document):
                return ContractSource(str(snapshot.file), self._home)
        home = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="wireproof-")))
        # On one line, so that reports give pointers, and not lines that nobody can open.
        (home / _GENERATED_FILE).write_text(json.dumps(json.loads(supplied.document)), "utf-8")
        return ContractSource(_GENERATED_FILE, home)

    def close(self) -> None:
        self._cleanup.close()

    def place(self, entry: RecordedCall) -> Placement:
        """Match one call to its operation, if it has a contract, without counting it in any run."""
        contract = None if entry.contract is None else self.contracts.get(entry.contract)
        return contract.place(entry) if contract else Placement(read_back(entry.har, self._recorded))

    def rule_ids(self, given: Iterable[object]) -> set[str]:
        """Return the ids of the run's rules that are named, by id or by pack. No name means all of them."""
        rules, names = self._rulebook.rules.values(), list(map(str, given))
        selected = {*self._rulebook.rules, *self._rulebook.pack_names}
        for name in names:
            if name not in selected and name not in self._installed_names:
                raise InputError(f"no rule or pack is named '{name}'{nearest(name, selected)}")
        return {rule.id for rule in rules if not names or rule.id in names or rule.pack in names}

    @cached_property
    def _installed_names(self) -> set[str]:
        """The names of all installed rules and packs. A test may excuse one that this run does not select."""
        packs = map(self._engine.pack, self._engine.packs)
        return {name for pack in packs for rule in pack.rules for name in (rule.id, pack.name)}
