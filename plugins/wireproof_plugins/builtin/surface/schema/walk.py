"""Walks two schemas side by side, and notes each difference at the path of the value that it bears on."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof_plugins.builtin.surface.schema.constraints import constraint, constraint_differences, unclassed
from wireproof_plugins.builtin.surface.schema.document import Document, TooIntricateError, canonical, literal
from wireproof_plugins.builtin.surface.schema.shapes import TYPES, Node, Shape, disjoint
from wireproof_plugins.builtin.surface.subjects import Aspect, Difference
from wireproof_plugins.builtin.surface.wording import cut, joined, wording

_ITEMS, _OTHERS = "[]", ".*"
_PROSE: tuple[Aspect, ...] = ("description", "title")
_PATHS_IN_AN_ARGUMENT, _PATHS_IN_ALL = 4, 20  # to one shared definition

Path = tuple[str, ...]


class _Place(NamedTuple):
    path: Path
    old: Any
    new: Any
    within: frozenset[tuple[str, str]] = frozenset()
    """The pairs of shapes on the way here. To meet one again is to go round a cycle."""


class _Nodes(NamedTuple):
    old: Node
    new: Node
    remarks: list[Difference]
    """The differences that constrain nothing."""


def schema_differences(before: Any, after: Any, *, of_object: bool) -> dict[str, list[Difference]]:
    """By path, where the top is `""` and always there. `of_object` says that the value is one in any case."""
    walk = _Walk(Document(before), Document(after))
    if canonical(before) != canonical(after):
        try:
            walk.run({"type": "object"} if of_object else True)
        except (TooIntricateError, RecursionError):
            walk.note((), Difference(aspect="other", detail="too intricate to compare in full"))
    return {path: list(differences) for path, differences in walk.found.items()}


class _Walk:
    def __init__(self, old: Document, new: Document) -> None:
        self._old, self._new = old, new
        self._visits: Counter[tuple[Path | None, tuple[str, str]]] = Counter()
        self._nodes: dict[str, _Nodes | None] = {}
        self.found: dict[str, dict[Difference, None]] = {"": {}}

    def run(self, given: Any) -> None:
        pending = deque([_Place((), {"allOf": [self._old.body, given]}, {"allOf": [self._new.body, given]})])
        while pending:  # breadth first, so that the shortest paths are the ones reported
            pending.extend(self._compare(pending.popleft()))
        if self._new.unused_definitions() - self._old.definitions:
            self.note((), Difference(aspect="other", detail="a definition that nothing refers to"))

    def note(self, path: Path, *differences: Difference) -> None:
        for difference in differences:
            self.found.setdefault("".join(path).removeprefix("."), {})[difference] = None

    def _compare(self, place: _Place) -> Iterator[_Place]:
        if not (nodes := self._nodes_at(place)):
            return
        old, new = nodes.old, nodes.new
        self._compare_types(place.path, old, new)
        if not old.shapes or not new.shapes:
            return
        self.note(place.path, *nodes.remarks)
        shared = old.follows_a_reference or new.follows_a_reference
        for type_ in (type_ for type_ in old.shapes if type_ in new.shapes):
            for was, now in self._paired(place.path, old.shapes[type_], new.shapes[type_]):
                pair = was.spelling, now.spelling
                if pair not in place.within and (not shared or self._may_enter(place.path, pair)):
                    self.note(place.path, *constraint_differences(was, now))
                    within = place.within | {pair}
                    for step, before, after in self._members(place.path, was, now):
                        yield _Place((*place.path, step), before, after, within)

    def _nodes_at(self, place: _Place) -> _Nodes | None:
        """`None` if nothing differs there. Worked out once, however many paths lead to it."""
        self._old.spend(written=(key := repr((place.old, place.new))))
        if key not in self._nodes:
            self._nodes[key] = None
            if self._old.fingerprint(place.old) != self._new.fingerprint(place.new):
                old, new = Node(self._old, place.old), Node(self._new, place.new)
                remarks = [*_remark_differences(old, new), *unclassed(old.idle ^ new.idle)]
                self._nodes[key] = _Nodes(old, new, remarks)
        return self._nodes[key]

    def _may_enter(self, path: Path, pair: tuple[str, str]) -> bool:
        """Shared definitions can be reached by more paths than anyone could read."""
        here, anywhere = (path[:1], pair), (None, pair)
        if self._visits[here] >= _PATHS_IN_AN_ARGUMENT or self._visits[anywhere] >= _PATHS_IN_ALL:
            return False
        if any('"$ref"' in text for text in pair):
            self._visits.update((here, anywhere))
        return True

    def _compare_types(self, path: Path, old: Node, new: Node) -> None:
        lost, gained = old.shapes.keys() - new.shapes.keys(), new.shapes.keys() - old.shapes.keys()
        if not lost and not gained:
            return
        if path[-1:] == (_OTHERS,) and not (old.shapes and new.shapes):
            detail = f"{'closed' if lost else 'opened'} to other properties"
            self.note(path[:-1], constraint(detail, narrows=bool(lost)))
            return
        before, after = _type_text(old), _type_text(new)
        while path[-1:] == (_ITEMS,):
            path, before, after = path[:-1], f"array<{before}>", f"array<{after}>"
        self.note(path, type_difference(before, after, narrows=bool(lost), widens=bool(gained)))

    def _paired(self, path: Path, old: list[Shape], new: list[Shape]) -> Iterator[tuple[Shape, Shape]]:
        """Each alternative with the one most like it. Those left over are differences."""
        if len(old) == len(new) == 1:
            yield old[0], new[0]
            return
        self._old.spend(len(old) * len(new))
        old, new = (sorted(shapes, key=lambda shape: shape.spelling) for shapes in (old, new))
        ours = {number: _traits(shape, self._old) for number, shape in enumerate(old)}
        theirs = {number: _traits(shape, self._new) for number, shape in enumerate(new)}
        unlike = {(i, j): len(ours[i] ^ theirs[j]) / len(ours[i] | theirs[j]) for i in ours for j in theirs}
        for i, j in sorted(unlike, key=unlike.__getitem__):
            if i not in ours or j not in theirs:
                continue
            if not unlike[i, j] or not disjoint(old[i], self._old, new[j], self._new):
                del ours[i], theirs[j]
                yield old[i], new[j]
        if ours:
            self.note(path, constraint("an alternative removed", narrows=True))
        if theirs:
            self.note(path, constraint("an alternative added", narrows=False))

    def _members(self, path: Path, old: Shape, new: Shape) -> Iterator[tuple[str, Any, Any]]:
        """Notes the properties that came, went or changed in need, and gives the members to compare."""
        if old.type == "array":
            last = max(old.positions, new.positions)
            for position in range(last + 1):
                yield f"[{position}]" if position < last else _ITEMS, old.item(position), new.item(position)
        if old.type != "object":
            return
        # A list of properties that is silent on others does not invite them, so a new name was not in use.
        invited = old.all("additionalProperties") or (path and not old.all("properties"))
        others_in_use = bool(invited and Node(self._old, old.member(None)).shapes)
        for name in sorted(old.names | old.required | new.names | new.required):
            step, was_known = f".{cut(name)}", name in old.names or name in old.required
            if name in old.names and name not in new.names:
                self.note((*path, step), Difference(aspect="removed"))
                if name not in new.required:
                    continue
            if (name in old.required) != (name in new.required):
                self.note((*path, step), need_difference(name in new.required))
            elif not was_known:
                self.note((*path, step), Difference(aspect="added"))
            if was_known or others_in_use:
                yield step, old.member(name), new.member(name)
        yield _OTHERS, old.member(None), new.member(None)


def type_difference(before: str, after: str, *, narrows: bool, widens: bool) -> Difference:
    detail = f"type {before} -> {after}"
    return Difference(
        aspect="type", narrows=narrows, widens=widens, detail=detail, before=before, after=after
    )


def need_difference(required: bool) -> Difference:
    detail = "now required" if required else "no longer required"
    return Difference(aspect="required", narrows=required, widens=not required, detail=detail)


def _remark_differences(old: Node, new: Node) -> Iterator[Difference]:
    for keyword in _PROSE:
        for before, after in _reworded(old, new, keyword):
            yield Difference(aspect=keyword, detail=wording(joined(before), joined(after)).summary)
    if literal(old.remarks("default")) != literal(new.remarks("default")):
        yield Difference(aspect="default")


def _reworded(old: Node, new: Node, keyword: str) -> Iterator[tuple[list[Any], list[Any]]]:
    before, after = old.remarks(keyword), new.remarks(keyword)
    if joined(before) != joined(after):
        yield before, after
    elif len(before) > 1:  # alternatives may have swapped their texts
        was, now = old.remarks_by_alternative(keyword), new.remarks_by_alternative(keyword)
        for each in sorted(was.keys() & now.keys()):
            if joined(was[each]) != joined(now[each]):
                yield was[each], now[each]


def _type_text(node: Node) -> str:
    if len(node.shapes) == len(TYPES):
        return "any"
    return (
        "|".join(name for name in node.shapes if name != "integer" or "number" not in node.shapes) or "never"
    )


def _traits(shape: Shape, home: Document) -> set[Any]:
    keywords = {(key, canonical(value, key)) for piece in shape.pieces for key, value in piece.items()}
    members = {(name, home.fingerprint(shape.member(name)), "member") for name in shape.names}
    return {shape.values, *shape.unknown, *shape.names, *keywords, *members}
