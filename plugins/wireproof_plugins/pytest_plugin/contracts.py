"""The contract of a run, from a file or a fixture, and where it places the calls that tests make."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from msgspec.structs import replace

from wireproof import Engine, InputError, nearest
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.matching.drift import drift_rulebook
from wireproof_plugins.lib.matching.live import LiveRun
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.matching.survey import TrafficSurvey

FIXTURE = "fixture:"
_GENERATED = "generated-contract.json"

Supplied = tuple[str, str]
"""What a fixture gave, in a form that can go to xdist's controller: a file's name, or else a document."""


class Contracts:
    def __init__(
        self, contract: str | None, engine: Engine, packs: Sequence[str], servers: Sequence[str]
    ) -> None:
        self._engine, self._servers, self._home = engine, servers, Path.cwd()
        self._rulebook = drift_rulebook(engine, packs)
        self._cleanup = ExitStack()
        name = Path(contract or "").name  # the config puts its own folder before it
        self.fixture = name.removeprefix(FIXTURE) if name.startswith(FIXTURE) else None
        self.is_wanted = bool(contract)
        self.matcher = Matcher(contract, servers) if contract and not self.fixture else None

    def supplied(self, value: object) -> Supplied:
        if isinstance(value, str | os.PathLike):
            return os.path.relpath(self._home / value, self._home), ""
        if not isinstance(value, Mapping):
            raise InputError(f"the fixture {self.fixture} must return a contract as a dict, or a file's path")
        return "", json.dumps(dict(value), default=str)  # generators leave lazy strings and dates in it

    def load(self, supplied: Supplied) -> None:
        file, document = supplied
        home = self._home
        if not file:
            home = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="wireproof-")))
            (home / (file := _GENERATED)).write_text(document)
        self.matcher = Matcher(file, self._servers, home=home)

    def close(self) -> None:
        self._cleanup.close()

    def new_run(self) -> LiveRun:
        return LiveRun(TrafficSurvey(self._engine, self._rulebook, self.matcher))

    def place(self, exchange: Exchange, in_process: bool) -> Placement:
        """Tests call the API at a made-up host or a spare port, which no contract names as a server."""
        assert self.matcher
        placement = self.matcher.place(exchange)
        host = urlsplit(exchange.origin or "").hostname or ""
        is_local = in_process or (not self._servers and is_loopback(host))
        if is_local and not (placement.match or placement.miss):
            placement = self.matcher.place(replace(exchange, origin=""))
            placement.exchange.origin = exchange.origin
            if placement.miss:
                placement.miss = placement.miss._replace(is_certain=False)
        # An app that is called by a real name, or over a socket, may stand in for somebody else's API.
        if placement.miss and in_process and ("." not in host or is_loopback(host)):
            placement.miss = placement.miss._replace(is_certain=True)
        return placement

    def rule_ids(self, given: Iterable[object]) -> set[str]:
        """The run's rules among these ids and packs; all of them if there are no names."""
        rules, names = self._rulebook.rules.values(), list(map(str, given))
        for name in names:
            if name not in self._rulebook.rules and name not in self._known_names:
                raise InputError(f"no rule or pack is named '{name}'{nearest(name, self._known_names)}")
        return {rule.id for rule in rules if not names or rule.id in names or rule.pack in names}

    @cached_property
    def _known_names(self) -> set[str]:
        """A test may excuse a rule that this run does not select."""
        rules = *self._rulebook.rules.values(), *self._engine.rulebook(["all"]).rules.values()
        return {name for rule in rules for name in (rule.id, rule.pack)}


def is_loopback(host: str) -> bool:
    try:
        return (address := ip_address(host)).is_loopback or address.is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
