"""The first stage of a run: loads the contract and the rules that its inputs name."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypeVar
from zlib import crc32

from wireproof import Engine, InputError, MayPrint, Pack, Rule, Rulebook, read_bytes
from wireproof_plugins.lib.base.vocabulary import API_WORDS
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.schema.nodes import ReadFile
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import Piece, open_captures
from wireproof_plugins.lib.traffic.observer import Observer

if TYPE_CHECKING:
    from wireproof_plugins.lib.subjects.matcher import Matcher

T = TypeVar("T")
DRIFT_PACKS, AUDIT_PACKS = ("request-drift", "response-drift"), ("cors", "cache")
_EXCUSES_REMEMBERED = 32

Progress = Callable[[int, int], None]
"""A function that is told how many shards are done, and how many there are."""


@dataclass(frozen=True, eq=False)
class Api:
    """A contract, and where its API was served."""

    contract: str | Path
    servers: Sequence[str] = ()
    """The servers that replace the contract's own."""
    webhooks: Sequence[str] = ()
    """Where webhooks went. Each is `NAME=URL`, or the one URL to which all of them go."""
    roots: Sequence[Path] | None = None
    """The folders that a `$ref` may reach, in place of the usual ones."""
    home: Path = field(default_factory=Path.cwd)
    """The folder that `contract` is relative to."""
    read: ReadFile = read_bytes
    make_router: Callable[[Contract, Sequence[str]], Router] = Router

    @cached_property
    def matcher(self) -> "Matcher":
        """The matcher for the contract, which is loaded on first use, once in each process."""
        # A run with no contract should not pay for importing the validator.
        from wireproof_plugins.lib.subjects.matcher import Matcher

        contract = Contract(self.contract, self.home, self.roots, self.read)
        return Matcher(contract, self.make_router(contract, self.servers), self.webhooks)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.read is read_bytes and not (self.home / self.contract).is_file():
            raise InputError(
                f"{self.contract}: workers cannot read a pipe; save it as a file, or use --jobs 1"
            )
        roots = self.roots and [root.absolute() for root in self.roots]
        return Api, (
            self.contract,
            self.servers,
            self.webhooks,
            roots,
            self.home,
            self.read,
            self.make_router,
        )


@dataclass(frozen=True)
class Inputs:
    """All that a run is asked to do. Nothing is read until it runs."""

    engine: Engine
    api: Api | None = None
    traffic: Sequence[str | Path] = ()
    _: KW_ONLY
    packs: Sequence[str | Path] | Rulebook = ()
    """The packs as `--pack` takes them, or rules that are already chosen."""
    show_names: bool = False
    jobs: int | None = None
    cluster: str | None = None
    progress: Progress | None = None

    @classmethod
    def of(
        cls,
        engine: Engine | None,
        contract: str | Path | None = None,
        traffic: Sequence[str | Path] = (),
        *,
        servers: Sequence[str] = (),
        webhooks: Sequence[str] = (),
        roots: Sequence[Path] | None = None,
        **others: Any,
    ) -> Self:
        """Build the inputs from a command's options or a function's arguments, under their usual names."""
        api = Api(contract, servers, webhooks, roots) if contract else None
        return cls(engine or Engine(), api, traffic, **others)

    def rulebook(self) -> Rulebook:
        if isinstance(self.packs, Rulebook):
            return self.packs
        if self.api:
            return drift_rulebook(self.engine, self.packs)
        return self.engine.rulebook(self.packs, traffic_kinds(self.engine), AUDIT_PACKS)

    def open_traffic(self) -> list[Piece]:
        return open_captures(self.engine, self.traffic, besides=Path(self.api.contract) if self.api else None)


def drift_rulebook(
    engine: Engine, packs: Sequence[str | Path] = (), defaults: Sequence[str] = DRIFT_PACKS
) -> Rulebook:
    return engine.rulebook(packs, {*CONTRACT_SUBJECTS, *traffic_kinds(engine)}, defaults)


class Collector(Protocol):
    """Gathers something other than a verdict from a run.

    One instance sees each part of the traffic, and they are then merged in any order. It must pickle, stay
    bounded (see `Capped`), and end the same however the traffic was divided. Its result holds exactly the
    exchanges that the report counts as judged.
    """

    def add(self, placement: Placement, position: int, survey: "Setup", /) -> None:
        """Take in one judged exchange. Positions grow with the input, and `survey` is the run's setup."""

    def merge(self, other: Self, /) -> None:
        """Add the contents of `other`, which is not used again."""

    def result(self) -> Any: ...


MakeCollector: TypeAlias = Callable[[], Collector]
"""A collector's class, or a `partial` of it."""


class Setup:
    """The loaded inputs of a run. It holds nothing of the traffic, so several runs can share one."""

    def __init__(
        self,
        inputs: Inputs,
        collectors: Sequence[MakeCollector] = (),
        observers: Sequence[type[Observer]] | None = None,
    ) -> None:
        """By default, the observers are those whose subjects the rules judge."""
        self.inputs, self.rulebook = inputs, inputs.rulebook()
        self.matcher = inputs.api.matcher if inputs.api else None
        self.vocabulary = self.matcher.contract.vocabulary if self.matcher else API_WORDS
        self.may_print: MayPrint = (lambda _: True) if inputs.show_names else self.vocabulary.may_print
        if observers is None:
            offered = inputs.engine.observers
            observers = list(
                dict.fromkeys(offered[kind] for kind in sorted(self.rulebook.kinds) if kind in offered)
            )
        self._observers = observers
        self.make_observers = [observer.for_rules(self.rulebook) for observer in observers]
        self.make_collectors = collectors
        self.needs_order = bool(collectors) or not all(observer.takes_any_order for observer in observers)
        """True if a collector or an observer must see a shard's exchanges in the order of the input."""
        self.rules_without = lru_cache(_EXCUSES_REMEMBERED)(self._rules_without)
        self._shared: dict[Any, Any] = {}

    def shared(self, make: Callable[["Setup"], T]) -> T:
        """Return `make(self)`, called once in each process. It is for what a collector cannot pickle."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made

    def rules_on(self, observer: Observer) -> list[Rule]:
        """Return the rules that judge this observer's subjects."""
        offered = self.inputs.engine.observers
        rules = (rule for rule in self.rulebook.rules.values() if rule.kind in offered)
        return [rule for rule in rules if isinstance(observer, offered[rule.kind])]

    def _rules_without(self, excused: tuple[str, ...]) -> Rulebook:
        if not excused:
            return self.rulebook
        return Rulebook(
            dataclasses.replace(pack, rules=tuple(rule for rule in pack.rules if rule.id not in excused))
            for pack in self.rulebook.packs
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled rules and schemas do not pickle, so a worker loads the same files for itself."""
        engine, api = self.inputs.engine, self.inputs.api
        # An installed pack goes by name, since another machine may have it elsewhere.
        packs = [
            pack.name
            if pack.name in engine.packs and engine.packs[pack.name] == pack.folder
            else pack.folder.absolute()
            for pack in self.rulebook.packs
        ]
        arguments = engine, api, packs, self.make_collectors, self._observers
        return _load_again, arguments, self._checksums()

    def __setstate__(self, checksums: dict[str, int]) -> None:
        for problem, checksum in self._checksums().items():
            if checksum != checksums.get(problem):
                raise InputError(problem)

    def _checksums(self) -> dict[str, int]:
        """Return checksums of the packs and the contract, by the error to give if a worker's differs."""
        checksums = {
            f"{pack.name}: a worker finds other rules in this pack": _checksum(pack)
            for pack in self.rulebook.packs
        }
        if self.inputs.api and self.matcher:
            problem = "a worker finds another contract in this file, or behind its $refs"
            checksums[f"{self.inputs.api.contract}: {problem}"] = self.matcher.contract.checksum()
        return checksums


def _checksum(pack: Pack) -> int:
    """Return a checksum of a pack's rule files, and of the rules that it includes from elsewhere."""
    texts = [path.read_bytes() for path in pack.folder.rglob("[!.]*.rules") if path.is_file()]
    return sum(map(crc32, texts + [rule.source.encode() for rule in pack.rules]))


def _load_again(engine: Engine, api: Api | None, packs: list[str | Path], *others: Any) -> Setup:
    return Setup(Inputs(engine, api, packs=engine.rulebook(packs)), *others)
