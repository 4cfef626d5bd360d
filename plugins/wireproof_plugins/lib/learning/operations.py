"""Files each call under the operation that `drift` will take it for, so the contract fits its own traffic."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from wireproof_plugins.lib.base.path_words import split_suffix
from wireproof_plugins.lib.learning.calls import Calls
from wireproof_plugins.lib.learning.names import Names
from wireproof_plugins.lib.learning.segments import WORD, profile_of_segment
from wireproof_plugins.lib.learning.stated import restored
from wireproof_plugins.lib.learning.templating import Template, Templating
from wireproof_plugins.lib.learning.tree import PathTree
from wireproof_plugins.lib.openapi.paths import PathIndex
from wireproof_plugins.lib.schema.inference.profiles import NOTHING, Profile, join

Trees = Mapping[Template, PathTree]
"""By the stated template that their paths start with. The first levels hold the values of its variables."""


@dataclass(eq=False)
class LearnedOperation:
    method: str
    template: Template
    calls: Calls = field(default_factory=Calls)
    variables: dict[str, Profile] = field(default_factory=dict)

    def add(self, calls: Calls, values: list[str]) -> None:
        self.calls = self.calls.join(calls)
        if calls.request:
            for name, value in zip(self.template.variables, values, strict=True):
                found = profile_of_segment(unquote(value))
                self.variables[name] = join(self.variables.get(name, NOTHING), found)


def learn_operations(served: Trees, bystanders: Trees, names: Names) -> list[LearnedOperation]:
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


def _drafts(served: Trees, names: Names) -> Iterator[LearnedOperation]:
    templating = Templating(names, served.get(Template()) or PathTree())
    for stated in sorted(served, key=lambda each: each.path):
        below = PathTree()
        for path, node in served[stated].walk():
            if len(path) == len(stated.variables):
                below.merge(node)
        for template, methods in templating.templates(below, stated):
            yield from (LearnedOperation(method, template) for method in methods)


def _calls(trees: Trees) -> Iterator[tuple[list[str], str, Calls]]:
    for stated, tree in trees.items():
        for path, node in tree.walk():
            yield from ((restored(stated, path), method, calls) for method, calls in node.calls.items())


def _index(operations: Iterable[LearnedOperation]) -> PathIndex[LearnedOperation]:
    index: PathIndex[LearnedOperation] = PathIndex()
    for operation in operations:
        index.place(operation.template.path, operation.template.spanning)[0].append(operation)
    return index


def _file(index: PathIndex[LearnedOperation], segments: list[str], method: str, calls: Calls) -> None:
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
