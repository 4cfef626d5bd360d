"""Collects exchanges during a run, and groups them into operations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import quote, unquote

from wireproof import Capped
from wireproof_plugins.lib.base.english import is_prefix, split_suffix
from wireproof_plugins.lib.base.names import printable_token
from wireproof_plugins.lib.base.vocabulary import API_WORDS, Vocabulary
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.inference.assets import is_asset
from wireproof_plugins.lib.inference.calls import SeenCalls, is_refused, read_call
from wireproof_plugins.lib.inference.names import NameCollector, NameEvidence, echoes_of
from wireproof_plugins.lib.inference.path_tree import WORD, PathTree, profile_of_segment
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join
from wireproof_plugins.lib.inference.templates import GivenTemplates, RouteTemplate, TemplateFinder, restored
from wireproof_plugins.lib.inference.values import Words
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.run.state import ORIGINS_KEPT
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.subjects.requests import is_preflight

Trees = Mapping[RouteTemplate, PathTree]
"""By the stated template that their paths start with. The first levels hold the values of its variables."""


@dataclass(eq=False)
class LearnedOperation:
    method: str
    template: RouteTemplate
    calls: SeenCalls = field(default_factory=SeenCalls)
    variables: dict[str, Profile] = field(default_factory=dict)

    def add(self, calls: SeenCalls, values: list[str]) -> None:
        self.calls = self.calls.join(calls)
        if calls.request:
            for name, value in zip(self.template.variables, values, strict=True):
                found = profile_of_segment(unquote(value))
                self.variables[name] = join(self.variables.get(name, NOTHING), found)


def learn_operations(served: Trees, bystanders: Trees, names: NameEvidence) -> list[LearnedOperation]:
    """`bystanders` make no operation, but one that they call must admit them. Sorted by path and method."""
    drafts = list(_drafts(served, names))
    index = _index(drafts)
    for segments, method, calls in _calls(served):
        _file(index, segments, method, calls)
    operations = [each for each in drafts if each.calls.request]
    index = _index(operations)
    for segments, method, calls in _calls(bystanders):
        for reading in _readings(segments, operations):
            _file(index, reading, method, calls)
    return sorted(operations, key=lambda each: (each.template.path.split("/"), each.method))


def _drafts(served: Trees, names: NameEvidence) -> Iterator[LearnedOperation]:
    templating = TemplateFinder(names, served.get(RouteTemplate()) or PathTree())
    for stated in sorted(served, key=lambda each: each.path):
        below = PathTree()
        for path, node in served[stated].walk():
            if len(path) == len(stated.variables):
                below.merge(node)
        for template, methods in templating.templates(below, stated):
            yield from (LearnedOperation(method, template) for method in methods)


def _calls(trees: Trees) -> Iterator[tuple[list[str], str, SeenCalls]]:
    for stated, tree in trees.items():
        for path, node in tree.walk():
            yield from ((restored(stated, path), method, calls) for method, calls in node.calls.items())


def _index(operations: Iterable[LearnedOperation]) -> PathIndex[LearnedOperation]:
    index: PathIndex[LearnedOperation] = PathIndex()
    for operation in operations:
        index.place(operation.template.path, operation.template.spanning)[0].append(operation)
    return index


def _file(index: PathIndex[LearnedOperation], segments: list[str], method: str, calls: SeenCalls) -> None:
    for operations, values in index.matches(list(map(quote, segments)), segments):
        for operation in operations:
            if operation.method == method:
                operation.add(calls, values)
                return


def _readings(segments: list[str], operations: list[LearnedOperation]) -> list[list[str]]:
    """A scanner's many 404s crowd out the words of real routes, so a crowded word is read as each."""
    crowded = [at for at, segment in enumerate(segments) if split_suffix(segment)[0] == WORD]
    readings = {tuple(segments)}
    for operation in operations if crowded else ():
        route = dict(enumerate(operation.template.path.split("/")[1:]))
        words = {at: route[at] for at in crowded if "{" not in route.get(at, "{")}
        readings.add(tuple(words.get(at, segment) for at, segment in enumerate(segments)))
    return list(map(list, readings))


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
    names: NameEvidence
    origins: dict[str, OriginUse]
    counts: Counter[str]
    """Exchanges that were `served`, `refused`, `asset`, `preflight`, `elsewhere` or `too deep`."""
    crowded: bool
    """Some place in the paths had too many words to tell routes from values."""


class Learner:
    """Beside a contract, it learns only from the exchanges that call none of its operations."""

    def __init__(
        self, servers: Sequence[Server] = (), templates: Sequence[RouteTemplate] = (), *, wary: bool = False
    ) -> None:
        """With no `servers`, all origins are taken for one. With `wary`, a 5xx counts as a refusal."""
        self._is_wary = wary
        self._servers = sorted(servers, key=lambda server: -len(server.base))
        self._stated = GivenTemplates(templates)
        self._served = defaultdict[RouteTemplate, PathTree](PathTree)
        self._bystanders = defaultdict[RouteTemplate, PathTree](PathTree)
        self._names = NameCollector()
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
            calls = SeenCalls(calls.answers)
        template, segments = self._stated.divide(raw[start:] or [""], decoded[start:] or [""], method)
        tree = (self._served if role == "served" else self._bystanders)[template]
        tree.add(segments, method, calls, echoes_of(exchange.method, decoded, answer, words))
        return role
