"""Collects exchanges during a run, and groups them into operations.

Each call is filed under the operation that `drift` will match it to, so that a learned contract fits its
own traffic.
"""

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
from wireproof_plugins.lib.http.assets import is_asset
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.inference.calls import SeenCalls, is_refused, note_words, read_call
from wireproof_plugins.lib.inference.names import NameCollector, NameEvidence, echoing_keys
from wireproof_plugins.lib.inference.path_tree import WORD, PathTree, profile_of_segment
from wireproof_plugins.lib.inference.profiles import NOTHING, Profile, join
from wireproof_plugins.lib.inference.templates import (
    GivenTemplates,
    RouteTemplate,
    TemplateFinder,
    rejoin_segments,
)
from wireproof_plugins.lib.inference.values import Words
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.run.limits import ORIGINS_KEPT
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.subjects.requests import is_preflight

Trees = Mapping[RouteTemplate, PathTree]
"""A tree of paths for each template that the user gave with `--template`, and one for all other paths.

For `/users/{name}`, the path `/users/ada/books` is filed as `ada`, and below it `books`.
"""


@dataclass(eq=False)
class LearnedOperation:
    """An operation that was found in the traffic, with the profile of each path variable."""

    method: str
    template: RouteTemplate
    calls: SeenCalls = field(default_factory=SeenCalls)
    variables: dict[str, Profile] = field(default_factory=dict)

    def add(self, calls: SeenCalls, values: list[str]) -> None:
        self.calls = self.calls.join(calls)
        if calls.request:  # The request of a refused call is not kept.
            for name, value in zip(self.template.variables, values, strict=True):
                profile = profile_of_segment(unquote(value))
                self.variables[name] = join(self.variables.get(name, NOTHING), profile)


def learn_operations(served: Trees, unserved: Trees, names: NameEvidence) -> list[LearnedOperation]:
    """Return the operations that the served calls show, sorted by path and method.

    Refused calls and assets make no operation, but are added to one that they match.
    """
    drafts = list(_empty_operations(served, names))
    index = index_of(drafts)
    for segments, method, calls in _all_calls(served):
        _add_to_matching(index, segments, method, calls)
    operations = [draft for draft in drafts if draft.calls.request]
    index = index_of(operations)
    for segments, method, calls in _all_calls(unserved):
        for candidate in _possible_paths(segments, operations):
            _add_to_matching(index, candidate, method, calls)
    return sorted(operations, key=lambda operation: (operation.template.path.split("/"), operation.method))


def _empty_operations(served: Trees, names: NameEvidence) -> Iterator[LearnedOperation]:
    """Yield an operation, as yet without calls, for each template and method."""
    templating = TemplateFinder(names, served.get(RouteTemplate()) or PathTree())
    for given in sorted(served, key=lambda template: template.path):
        below = PathTree()
        for path, node in served[given].walk():
            if len(path) == len(given.variables):
                below.merge(node)
        for template, methods in templating.templates(below, given):
            yield from (LearnedOperation(method, template) for method in methods)


def _all_calls(trees: Trees) -> Iterator[tuple[list[str], str, SeenCalls]]:
    for given, tree in trees.items():
        for path, node in tree.walk():
            yield from ((rejoin_segments(given, path), method, calls) for method, calls in node.calls.items())


def index_of(operations: Iterable[LearnedOperation]) -> PathIndex[LearnedOperation]:
    index: PathIndex[LearnedOperation] = PathIndex()
    for operation in operations:
        index.place(operation.template.path, operation.template.spanning)[0].append(operation)
    return index


def _add_to_matching(
    index: PathIndex[LearnedOperation], segments: list[str], method: str, calls: SeenCalls
) -> None:
    """Add calls to the operation that routing would choose for them."""
    for operations, values in index.matches(list(map(quote, segments)), segments):
        for operation in operations:
            if operation.method == method:
                operation.add(calls, values)
                return


def _possible_paths(segments: list[str], operations: list[LearnedOperation]) -> list[list[str]]:
    """Return the paths that `segments` may stand for.

    Where a tree has too many words at one level, as after a scanner's 404s, it files the rest under `WORD`.
    Those may include a real route's word, so try each operation's own word in that place.
    """
    collapsed = [at for at, segment in enumerate(segments) if split_suffix(segment)[0] == WORD]
    paths = {tuple(segments)}
    for operation in operations if collapsed else ():
        route = dict(enumerate(operation.template.path.split("/")[1:]))
        words = {at: route[at] for at in collapsed if "{" not in route.get(at, "{")}
        paths.add(tuple(words.get(at, segment) for at, segment in enumerate(segments)))
    return list(map(list, paths))


if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup

MOST_SEGMENTS = 64


class OriginUse:
    """How much one origin was called, which helps the user to choose a `--server`."""

    def __init__(self, base: list[str] | None) -> None:
        self.calls = int(base is not None)
        self.base = base
        """The segments, such as `api` and `v1`, that all its calls start with, or `None` if it served none.
        """

    def merge(self, other: Self, /) -> None:
        self.calls += other.calls
        if self.base is None:
            self.base = other.base
        elif other.base is not None and other.base != self.base:
            pairs = zip(self.base, other.base, strict=False)
            self.base = [ours for ours, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


class Learned(NamedTuple):
    """Everything that a `Learner` found in a run."""

    operations: list[LearnedOperation]
    names: NameEvidence
    origins: dict[str, OriginUse]
    counts: Counter[str]
    """How many exchanges were `served`, `refused`, `asset`, `preflight`, `elsewhere` or `too deep`."""
    is_over_word_limit: bool
    """True if some place in the paths had too many words to tell routes from values."""


class Learner:
    """The collector that learns operations. With a contract, it learns only those that the contract lacks."""

    takes_any_order = True

    def __init__(
        self,
        servers: Sequence[Server] = (),
        templates: Sequence[RouteTemplate] = (),
        *,
        refuses_5xx: bool = False,
    ) -> None:
        """With no `servers`, all origins count as one. With `refuses_5xx`, a 5xx counts as a refusal."""
        self._refuses_5xx = refuses_5xx
        self._servers = sorted(servers, key=lambda server: -len(server.base))
        self._given = GivenTemplates(templates)
        self._served = defaultdict[RouteTemplate, PathTree](PathTree)
        self._unserved = defaultdict[RouteTemplate, PathTree](PathTree)
        self._names = NameCollector()
        self._origins: Capped[str, OriginUse] = Capped(ORIGINS_KEPT)
        self._counts = Counter[str]()

    def add(self, placement: Placement, position: int, setup: "Setup", /) -> None:
        words = Words()
        if placement.match:
            note_words(placement.exchange, words)  # The contract has this call, so keep only its words.
        else:
            self._counts[self._learn(placement.exchange, words)] += 1
        self._names.add(words)

    def merge(self, other: Self, /) -> None:
        for ours, theirs in ((self._served, other._served), (self._unserved, other._unserved)):
            for template, tree in theirs.items():
                ours[template].merge(tree)
        self._names.merge(other._names)
        self._origins.merge(other._origins)
        self._counts += other._counts

    def result(self) -> Self:
        return self

    def learned(self, vocabulary: Vocabulary = API_WORDS, *, allows_unknown: bool = False) -> Learned:
        """Return the result.

        With `allows_unknown`, a word outside the vocabulary is a name unless traffic shows it to be a value.
        """
        names = self._names.result(vocabulary, allows_unknown)
        return Learned(
            learn_operations(self._served, self._unserved, names),
            names,
            dict(self._origins.items()),
            self._counts,
            any(node.is_over_word_limit for tree in self._served.values() for _, node in tree.walk()),
        )

    def _learn(self, exchange: Exchange, words: Words) -> str:
        """File one exchange, and return the key of `Learned.counts` that it counts under."""
        origin, method = exchange.origin or "", printable_token(exchange.method)
        raw = exchange.path.split("/", MOST_SEGMENTS + 1)[1:]
        decoded = list(map(unquote, raw)) if "%" in exchange.path else raw
        refused = is_refused(exchange.status) or (self._refuses_5xx and exchange.status in range(500, 600))
        role = "asset" if is_asset(exchange) else "refused" if refused else "served"
        self._origins.add(
            origin, OriginUse(list(takewhile(is_prefix, decoded[:-1])) if role == "served" else None)
        )
        bases = (
            len(server.base) for server in self._servers if server.serves(origin) and server.holds(decoded)
        )
        if (start := next(bases, None) if self._servers else 0) is None:
            return "elsewhere"
        if is_preflight(exchange) is not False:
            return "preflight"
        if len(raw) > MOST_SEGMENTS:
            return "too deep"
        calls, body = read_call(exchange, words)
        if refused:
            calls = SeenCalls(calls.answers)
        template, segments = self._given.divide(raw[start:] or [""], decoded[start:] or [""], method)
        tree = (self._served if role == "served" else self._unserved)[template]
        tree.add(segments, method, calls, echoing_keys(exchange.method, decoded, body, words))
        return role
