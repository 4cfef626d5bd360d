"""The collector that learns operations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import unquote

from wireproof import Capped
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.base.path_words import is_prefix
from wireproof_plugins.lib.base.vocabulary import API_WORDS, Vocabulary
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.learning.assets import is_asset
from wireproof_plugins.lib.learning.calls import Calls, is_refused, read_call
from wireproof_plugins.lib.learning.names import NameNotes, Names, echoes_of
from wireproof_plugins.lib.learning.operations import LearnedOperation, learn_operations
from wireproof_plugins.lib.learning.stated import Stated
from wireproof_plugins.lib.learning.templating import Template
from wireproof_plugins.lib.learning.tree import PathTree
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.matching.request_facts import is_preflight
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.run.state import ORIGINS_KEPT
from wireproof_plugins.lib.schema.inference.words import Words

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup

MOST_SEGMENTS = 64


class OriginUse:
    """What is said of an origin to a user who must choose one."""

    def __init__(self, base: list[str] | None) -> None:
        self.calls = int(base is not None)
        self.base = base
        """The segments such as `api` and `v1` that all its calls start with; `None` if it has only assets."""

    def merge(self, other: Self, /) -> None:
        self.calls += other.calls
        if self.base is None:
            self.base = other.base
        elif other.base is not None and other.base != self.base:
            pairs = zip(self.base, other.base, strict=False)
            self.base = [ours for ours, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


class Learned(NamedTuple):
    operations: list[LearnedOperation]
    names: Names
    origins: dict[str, OriginUse]
    counts: Counter[str]
    """Exchanges that were `served`, `refused`, `asset`, `preflight`, `elsewhere` or `too deep`."""
    crowded: bool
    """Some place in the paths had too many words to tell routes from values."""


class Learner:
    """Beside a contract, it learns only from the exchanges that call none of its operations."""

    def __init__(
        self, servers: Sequence[Server] = (), templates: Sequence[Template] = (), *, wary: bool = False
    ) -> None:
        """With no `servers`, all origins are taken for one. With `wary`, a 5xx counts as a refusal."""
        self._is_wary = wary
        self._servers = sorted(servers, key=lambda server: -len(server.base))
        self._stated = Stated(templates)
        self._served = defaultdict[Template, PathTree](PathTree)
        self._bystanders = defaultdict[Template, PathTree](PathTree)
        self._names = NameNotes()
        self._origins: Capped[str, OriginUse] = Capped(ORIGINS_KEPT)
        self._counts = Counter[str]()

    def add(self, placement: Placement, position: int, setup: "Setup", /) -> None:
        words = Words()
        if placement.match:
            read_call(placement.exchange, words)
        else:
            self._counts[self._learn(placement.exchange, words)] += 1
        self._names.add(words)

    def merge(self, other: Self, /) -> None:
        for ours, theirs in ((self._served, other._served), (self._bystanders, other._bystanders)):
            for template, tree in theirs.items():
                ours[template].merge(tree)
        self._names.merge(other._names)
        self._origins.merge(other._origins)
        self._counts += other._counts

    def result(self) -> Self:
        return self

    def learned(self, vocabulary: Vocabulary = API_WORDS, *, allows_unknown: bool = False) -> Learned:
        """With `allows_unknown`, an unknown word is a name unless something shows it to be a value."""
        names = self._names.result(vocabulary, allows_unknown)
        return Learned(
            learn_operations(self._served, self._bystanders, names),
            names,
            dict(self._origins.items()),
            self._counts,
            any(node.is_crowded for tree in self._served.values() for _, node in tree.walk()),
        )

    def _learn(self, exchange: Exchange, words: Words) -> str:
        """Returns what the exchange counts as."""
        origin, method = exchange.origin or "", printable_token(exchange.method)
        raw = exchange.path.split("/", MOST_SEGMENTS + 1)[1:]
        decoded = list(map(unquote, raw)) if "%" in exchange.path else raw
        refused = is_refused(exchange.status) or (self._is_wary and exchange.status in range(500, 600))
        role = "asset" if is_asset(exchange) else "refused" if refused else "served"
        self._origins.add(
            origin, OriginUse(list(takewhile(is_prefix, decoded[:-1])) if role == "served" else None)
        )
        bases = (len(each.base) for each in self._servers if each.serves(origin) and each.holds(decoded))
        if (start := next(bases, None) if self._servers else 0) is None:
            return "elsewhere"
        if is_preflight(exchange) is not False:
            return "preflight"
        if len(raw) > MOST_SEGMENTS:
            return "too deep"
        calls, answer = read_call(exchange, words)
        if refused:
            calls = Calls(calls.answers)
        template, segments = self._stated.divide(raw[start:] or [""], decoded[start:] or [""], method)
        tree = (self._served if role == "served" else self._bystanders)[template]
        tree.add(segments, method, calls, echoes_of(exchange.method, decoded, answer, words))
        return role
