"""Loads the contract, from a file or a fixture, and judges the tests' HTTP calls against it."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, chdir
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from urllib.parse import urlsplit

from wireproof import InputError, Outcome, nearest
from wireproof_plugins.lib.command.config import Config
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.openapi.routes import Match, Route
from wireproof_plugins.lib.openapi.routing import Miss, Router
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup, drift_rulebook
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.har_writer import read_back
from wireproof_plugins.pytest_plugin.messages import RecordedCall, SuppliedContract

FIXTURE_PREFIX = "fixture:"
_GENERATED_FILE = "generated-contract.json"


class LocalRouter(Router):
    """A router that also matches calls to an in-process app, or to loopback, by their path alone.

    Tests call the API at a made-up host or a spare port, which no contract names as a server.
    """

    def __init__(self, contract: Contract, servers: Sequence[str]) -> None:
        super().__init__(contract, servers)
        self._has_named_servers = bool(servers)
        self.in_process = False
        """True if the call that is being routed did not leave the process."""

    def route(self, method: str, origin: str, path: str, *more: Any, **named: Any) -> Match | Miss | None:
        found = super().route(method, origin, path, *more, **named)
        host = urlsplit(origin).hostname or ""
        if found is None and (self.in_process or (is_loopback(host) and not self._has_named_servers)):
            found = super().route(method, "", path, *more, **named)
            if isinstance(found, Miss):
                found = found._replace(is_certain=False)
        # An app that is called by a real name, or over a socket, may stand in for somebody else's API.
        if isinstance(found, Miss) and self.in_process and ("." not in host or is_loopback(host)):
            return found._replace(is_certain=True)
        return found

    def is_guess(self, origin: str, route: Route) -> bool:
        return not self.in_process and super().is_guess(origin, route)


def is_loopback(host: str) -> bool:
    try:
        return (address := ip_address(host)).is_loopback or address.is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class SuiteJudge:
    """Holds the contract and the rules in one process. A contract from a fixture is loaded later."""

    def __init__(
        self,
        contract: str | None,
        overlays: Sequence[Path],
        packs: Sequence[str],
        servers: Sequence[str],
        config: Config,
    ) -> None:
        self._engine, self._servers, self._home = config.engine, servers, Path.cwd()
        self._webhooks, self._recorded = config.values.get("webhooks", ()), config.as_recorded("pytest")
        self._overlays = overlays
        self.idle_actions: list[str] = []
        """A warning for each overlay action that changed nothing."""
        self._rulebook = drift_rulebook(self._engine, packs)
        self._cleanup = ExitStack()
        name = Path(contract or "").name  # The config prefixes `fixture:NAME` with its own folder.
        self.fixture = name.removeprefix(FIXTURE_PREFIX) if name.startswith(FIXTURE_PREFIX) else None
        self.is_wanted = bool(contract)
        self.matcher: Matcher | None = None
        if contract and not self.fixture:
            self.load(SuppliedContract(file=contract))

    def supplied(self, value: object) -> SuppliedContract:
        """Turn what the contract fixture returned into a form that can be sent to another process."""
        if isinstance(value, str | os.PathLike):
            return SuppliedContract(file=os.path.relpath(self._home / value, self._home))
        if not isinstance(value, Mapping):
            raise InputError(f"the fixture {self.fixture} must return a contract as a dict, or a file's path")
        # Frameworks that generate a contract leave lazy strings and dates in it.
        return SuppliedContract(document=json.dumps(dict(value), default=str))

    def load(self, supplied: SuppliedContract) -> None:
        file, home = supplied.file or _GENERATED_FILE, self._home
        if not supplied.file:
            home = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="wireproof-")))
            (home / file).write_text(supplied.document)
        with chdir(self._home):  # A test may have changed directory.
            overlaid = Overlaid(file, self._overlays) if self._overlays else None
        api = Api(overlaid or file, self._servers, self._webhooks, home=home, make_router=LocalRouter)
        self._setup = Setup(Inputs(self._engine, [api], packs=self._rulebook))
        self.matcher, self._router = api.matcher, cast(LocalRouter, api.matcher.router)
        self.idle_actions = overlaid.idle if overlaid else []

    def close(self) -> None:
        self._cleanup.close()

    def new_run(self) -> LiveRun:
        return LiveRun(self._setup)

    def feed(
        self, run: LiveRun, entry: RecordedCall, source: str = "", part: int | None = None
    ) -> list[Outcome]:
        """Judge one call as part of `run`, and return its outcomes."""
        self._router.in_process = entry.in_process
        return run.feed(read_back(entry.har, self._recorded), source, part=part)

    def place(self, entry: RecordedCall) -> Placement:
        """Match one call to its operation without counting it in any run."""
        if not self.matcher:
            return Placement(read_back(entry.har, self._recorded))
        self._router.in_process = entry.in_process
        return self.matcher.place(read_back(entry.har, self._recorded))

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
