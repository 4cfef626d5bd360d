"""The first stage of a run: loads the contract and the rules that its inputs name."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias, TypeVar
from zlib import crc32

from msgspec.structs import replace

from wireproof import Engine, InputError, MayPrint, Pack, Rule, Rulebook, Subject
from wireproof_plugins.lib.base.vocabulary import API_WORDS
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.run.api import Api, Contracts, apis_of
from wireproof_plugins.lib.run.claims import Claims
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import Piece, open_captures
from wireproof_plugins.lib.traffic.observer import Observer

T = TypeVar("T")
DRIFT_PACKS, AUDIT_PACKS = ("request-drift", "response-drift"), ("cors", "cache")
_EXCUSES_REMEMBERED = 32

Progress = Callable[[int, int], None]
"""A function that is told how many shards are done, and how many there are."""


@dataclass(frozen=True)
class Inputs:
    """All that a run is asked to do. Nothing is read until it runs."""

    engine: Engine
    apis: Sequence[Api] = ()
    """The APIs to judge: none, one with no name, or any number with names."""
    traffic: Sequence[str | Path] = ()
    _: KW_ONLY
    packs: Sequence[str | Path] | Rulebook = ()
    """The packs as `--pack` takes them, or rules that are already chosen."""
    show_names: bool = False
    jobs: int | None = None
    cluster: str | None = None
    progress: Progress | None = None
    is_shard: bool = False
    """True if `merge` will join the report with others, so that it is no error if nothing can be judged."""

    @classmethod
    def of(
        cls,
        engine: Engine | None,
        contract: Contracts | None = None,
        traffic: Sequence[str | Path] = (),
        *,
        servers: Sequence[str] = (),
        webhooks: Sequence[str] = (),
        roots: Sequence[Path] | None = None,
        **others: Any,
    ) -> Self:
        """Build the inputs from a command's options or a function's arguments, under their usual names."""
        return cls(engine or Engine(), apis_of(contract, servers, webhooks, roots), traffic, **others)

    @property
    def api(self) -> Api | None:
        """The API that is judged, if there is just one."""
        judged = [api for api in self.apis if api.is_judged]
        return judged[0] if len(judged) == 1 else None

    def with_api(self, api: Api) -> Self:
        """Return these inputs with another version of the API that has this one's name."""
        return dataclasses.replace(self, apis=[api if own.name == api.name else own for own in self.apis])

    def rulebook(self) -> Rulebook:
        if isinstance(self.packs, Rulebook):
            return self.packs
        if self.apis:
            return drift_rulebook(self.engine, self.packs)
        return self.engine.rulebook(self.packs, traffic_kinds(self.engine), AUDIT_PACKS)

    def open_traffic(self) -> list[Piece]:
        return open_captures(self.engine, self.traffic, besides=[Path(api.contract) for api in self.apis])


def drift_rulebook(
    engine: Engine, packs: Sequence[str | Path] = (), defaults: Sequence[str] = DRIFT_PACKS
) -> Rulebook:
    return engine.rulebook(packs, {*CONTRACT_SUBJECTS, *traffic_kinds(engine)}, defaults, also=LINT_SUBJECTS)


class Collector(Protocol):
    """Gathers something other than a verdict from a run.

    One instance sees each part of the traffic, and they are then merged in any order. It must pickle, stay
    bounded (see `Capped`), and end the same however the traffic was divided. Its result holds exactly the
    exchanges that the report counts as judged. A class that sets `takes_any_order` may be given the exchanges
    out of order, which is faster.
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
        api: Api | None = None,
    ) -> None:
        """By default, the observers are those whose subjects the rules judge. Only `of` passes an `api`."""
        self.inputs, self.rulebook = inputs, inputs.rulebook()
        self.api = api or next((lone for lone in inputs.apis if not lone.name), None)
        self.matcher = self.api.matcher if self.api else None
        self.claims = Claims(inputs.apis) if inputs.apis and not self.api else None
        """Set if the APIs have names. This setup then has no matcher, and `of` gives one for each API."""
        self.apis = {api.name: api for api in inputs.apis}
        self._setups: dict[str, Setup] = {}
        self.vocabulary = self.matcher.contract.vocabulary if self.matcher else API_WORDS
        self.may_print: MayPrint = (lambda _: True) if inputs.show_names else self.vocabulary.may_print
        if observers is None:
            offered = inputs.engine.observers
            observers = list(
                dict.fromkeys(offered[kind] for kind in sorted(self.rulebook.kinds) if kind in offered)
            )
        self._observers = observers
        self.make_observers = [observer.for_rules(self.rulebook) for observer in observers]
        self.declared = None
        """The builder that adds the contract's facts to an `exchange`, if a rule reads them."""
        exchange = inputs.engine.subjects["exchange"] if "exchange" in self.rulebook.kinds else Subject
        if self.matcher and self.rulebook.reads.fields(exchange) & {"template", "declared"}:
            from wireproof_plugins.lib.exchange_facts.declared import DeclaredFacts

            self.declared = DeclaredFacts(self.matcher.contract, self.rulebook.reads)
        self.make_collectors = collectors
        self.needs_order = not all(
            getattr(maker.func if isinstance(maker, partial) else maker, "takes_any_order", False)
            for maker in (*collectors, *observers)
        )
        """True if a collector or an observer must see a shard's exchanges in the order of the input."""
        self.rules_without = lru_cache(_EXCUSES_REMEMBERED)(self._rules_without)
        self._shared: dict[Any, Any] = {}

    def of(self, name: str) -> "Setup":
        """Return the setup of one API. The first call loads its contract."""
        if name not in self._setups and self.claims:
            inputs = dataclasses.replace(self.inputs, packs=self.rulebook)
            self._setups[name] = Setup(inputs, self.make_collectors, self._observers, self.apis[name])
        return self._setups.get(name, self)

    def for_exchange(self, exchange: Exchange) -> "Setup":
        """Return the setup of the judged API that an exchange is certain to belong to, or else this one."""
        name = self.claims.of(exchange).api if self.claims else None
        return self.of(name) if name and self.apis[name].is_judged else self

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

        def without(rule: Rule) -> Rule:
            """An excused call is not judged, though a later one may still be judged after it."""
            return replace(rule, when=lambda _: False) if rule.id in excused else rule

        return Rulebook(replace(pack, rules=tuple(map(without, pack.rules))) for pack in self.rulebook.packs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled rules and schemas do not pickle, so a worker loads the same files for itself."""
        engine, apis = self.inputs.engine, self.inputs.apis
        # An installed pack goes by name, since another machine may have it elsewhere.
        packs = [
            pack.name
            if pack.name in engine.packs and engine.packs[pack.name] == pack.folder
            else pack.folder.absolute()
            for pack in self.rulebook.packs
        ]
        arguments = engine, apis, packs, self.make_collectors, self._observers
        return _load_again, arguments, self._checksums()

    def __setstate__(self, checksums: dict[str, int]) -> None:
        for problem, checksum in self._checksums().items():
            if checksum != checksums.get(problem):
                raise InputError(problem)

    def _checksums(self) -> dict[str, int]:
        """Return checksums of the packs and the contract, by the error to give if a worker's differs."""
        checksums = {
            f"{pack.name}: a worker sees a different version of this pack": checksum_of(pack)
            for pack in self.rulebook.packs
        }
        if self.api:
            checksums[self.api.not_the_same] = self.api.matcher.contract.checksum()
        return checksums


def checksum_of(pack: Pack) -> int:
    """Return a checksum of a pack's rule files, its params, and the rules that it includes from elsewhere."""
    texts = [path.read_bytes() for path in pack.folder.rglob("[!.]*.rules") if path.is_file()]
    texts += (rule.source.encode() for rule in pack.rules)
    texts += (ascii((name, param.value)).encode() for name, param in pack.params.items())
    return sum(crc32(text.replace(b"\r", b"")) for text in texts)


def _load_again(engine: Engine, apis: Sequence[Api], packs: list[str | Path], *others: Any) -> Setup:
    return Setup(Inputs(engine, apis, packs=engine.rulebook(packs)), *others)
