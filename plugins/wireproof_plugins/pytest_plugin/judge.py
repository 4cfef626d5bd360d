"""Judges the calls of a suite in one process, once the contract is there: a file, or what a fixture gives."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, chdir
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from wireproof import InputError, Outcome, nearest
from wireproof_plugins.lib.command.config import Config
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Api, Inputs, Setup, drift_rulebook
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.har_writer import read_back
from wireproof_plugins.pytest_plugin.messages import Entry, Supplied
from wireproof_plugins.pytest_plugin.routing import LocalRouter

FIXTURE = "fixture:"
_GENERATED = "generated-contract.json"


class Judge:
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
        """A line for each action of the overlays that changed nothing."""
        self._rulebook = drift_rulebook(self._engine, packs)
        self._cleanup = ExitStack()
        name = Path(contract or "").name  # the config puts its own folder before it
        self.fixture = name.removeprefix(FIXTURE) if name.startswith(FIXTURE) else None
        self.is_wanted = bool(contract)
        self.matcher: Matcher | None = None
        if contract and not self.fixture:
            self.load(Supplied(file=contract))

    def supplied(self, value: object) -> Supplied:
        if isinstance(value, str | os.PathLike):
            return Supplied(file=os.path.relpath(self._home / value, self._home))
        if not isinstance(value, Mapping):
            raise InputError(f"the fixture {self.fixture} must return a contract as a dict, or a file's path")
        # Generators leave lazy strings and dates in it.
        return Supplied(document=json.dumps(dict(value), default=str))

    def load(self, supplied: Supplied) -> None:
        file, home = supplied.file or _GENERATED, self._home
        if not supplied.file:
            home = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="wireproof-")))
            (home / file).write_text(supplied.document)
        with chdir(self._home):  # a test may have left it
            overlaid = Overlaid(file, self._overlays) if self._overlays else None
        api = Api(overlaid or file, self._servers, self._webhooks, home=home, make_router=LocalRouter)
        self._setup = Setup(Inputs(self._engine, api, packs=self._rulebook))
        self.matcher, self._router = api.matcher, cast(LocalRouter, api.matcher.router)
        self.idle_actions = overlaid.idle if overlaid else []

    def close(self) -> None:
        self._cleanup.close()

    def new_run(self) -> LiveRun:
        return LiveRun(self._setup)

    def feed(self, run: LiveRun, entry: Entry, source: str = "", part: int | None = None) -> list[Outcome]:
        self._router.in_process = entry.in_process
        return run.feed(read_back(entry.har, self._recorded), source, part=part)

    def place(self, entry: Entry) -> Placement:
        if not self.matcher:
            return Placement(read_back(entry.har, self._recorded))
        self._router.in_process = entry.in_process
        return self.matcher.place(read_back(entry.har, self._recorded))

    def rule_ids(self, given: Iterable[object]) -> set[str]:
        """The run's rules among these ids and packs; all of them if none is given."""
        rules, names = self._rulebook.rules.values(), list(map(str, given))
        selected = {*self._rulebook.rules, *self._rulebook.pack_names}
        for name in names:
            if name not in selected and name not in self._installed:
                raise InputError(f"no rule or pack is named '{name}'{nearest(name, selected)}")
        return {rule.id for rule in rules if not names or rule.id in names or rule.pack in names}

    @cached_property
    def _installed(self) -> set[str]:
        """A test may excuse a rule that this run does not select."""
        packs = map(self._engine.pack, self._engine.packs)
        return {name for pack in packs for rule in pack.rules for name in (rule.id, pack.name)}
