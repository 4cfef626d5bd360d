"""Finds the objects that recur, so that each is described once, under a name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count

from wireproof_plugins.lib.base.english import pascal_case, singular
from wireproof_plugins.lib.schema.inference.profiles import Profile, are_alike, join

Place = tuple[Profile, str, str]
"""A profile, the word that it is found under, and the word that its holder is."""

_SHARE_OF_KEYS, _SHARE_UNDER_ONE_WORD, _FEWEST_TELLING_KEYS = 0.8, 0.6, 3
WRAPPERS = frozenset(("data", "items", "result", "results", "value", "values", "entries", "records"))


@dataclass(eq=False)
class Component:
    record: Profile
    """True of all its members."""
    word: str
    """The one that its first member was found under."""
    name: str = ""
    """Empty if it is written in place."""
    uses: Counter[tuple[str, str]] = field(default_factory=Counter)


class Components:
    def __init__(self, roots: Iterable[tuple[Profile, str]], suffix: str = "", taken: Iterable[str] = ()):
        """`roots` are all that will be written, in a fixed order, each with a noun for it."""
        self._of: dict[Profile, Component] = {}
        self._all: list[Component] = []
        places = [(root, word, "") for root, word in roots]
        self._gather(places.copy())
        self._count(places)
        self._name(suffix, set(taken))

    def of(self, found: Profile) -> Component | None:
        """The component of the objects among a profile's values."""
        return self._of.get(record_of(found)) if found.properties else None

    def named(self) -> list[Component]:
        return sorted((each for each in self._all if each.name), key=lambda each: each.name)

    def _gather(self, places: list[Place]) -> None:
        """Joining members joins what they hold, which gives new records to place."""
        while places:
            new: dict[Profile, str] = {}
            while places:
                for record, word, _ in _records(*places.pop()):
                    if record not in self._of and record not in new:
                        new[record] = word
                        places += _members(record, word)
            for record in sorted(new, key=lambda each: -len(each.properties)):
                self._place(record, new[record])
            places = [place for each in self._all for place in _members(each.record, each.word) if new]

    def _place(self, record: Profile, word: str) -> None:
        # A small object or an envelope says too little about what it is.
        is_telling = len(record.properties) >= _FEWEST_TELLING_KEYS and WRAPPERS.isdisjoint(record.properties)
        for component in self._all:
            if (component.word == word and _is_variant(component.record, record)) or (
                is_telling and are_alike(component.record, record, _SHARE_OF_KEYS)
            ):
                component.record = join(component.record, record)
                break
        else:
            self._all.append(component := Component(record, word))
        self._of[record] = component

    def _count(self, places: list[Place]) -> None:
        while places:
            for record, word, holder in _records(*places.pop()):
                component = self._of[record]
                if not component.uses:
                    places += _members(component.record, word)
                component.uses[word, holder] += 1

    def _name(self, suffix: str, taken: set[str]) -> None:
        # The fullest shape has the first choice, so a summary of a user does not take `User`.
        for component in sorted(self._all, key=lambda each: -len(each.record.properties)):
            # `{name}` here and `{name}` there are alike by chance.
            is_chance = (
                len(component.record.properties) == 1 and len({word for word, _ in component.uses}) > 1
            )
            if component.uses.total() > 1 and (not is_chance or self._holds_records(component)):
                component.name = next(name for name in _names(component, suffix) if name not in taken)
                taken.add(component.name)

    @staticmethod
    def _holds_records(component: Component) -> bool:
        """One of them may be the component itself, which could then never be written in place."""
        return any(any(_records(*place)) for place in _members(component.record, ""))


def record_of(found: Profile) -> Profile:
    return found.but(types=["object"], format=None, items=None)


def _is_variant(one: Profile, other: Profile) -> bool:
    """Under one word, it takes less to be the same thing."""
    common = one.properties.keys() & other.properties.keys()
    pairs = [(name, one.properties[name], other.properties[name]) for name in common]
    return len(common) >= _SHARE_UNDER_ONE_WORD * len(
        one.properties.keys() | other.properties.keys()
    ) and all(
        are_alike(ours, theirs) or (_kinds(ours) == _kinds(theirs) and name not in WRAPPERS)
        for name, ours, theirs in pairs
    )


def _kinds(found: Profile) -> list[frozenset[str]]:
    return [found.kinds, *(_kinds(found.items) if found.items else ())]


def _records(found: Profile, word: str, holder: str) -> Iterator[Place]:
    """The outermost objects with properties."""
    if found.properties:
        yield record_of(found), word, holder
    elif found.others:
        yield from _records(found.others, singular(word), holder)
    if found.items:
        yield from _records(found.items, singular(word), holder)


def _members(record: Profile, word: str) -> Iterator[Place]:
    for name, member in record.properties.items():
        yield member, word if name in WRAPPERS else name, word
    if record.others:
        yield record.others, word, word


def _names(component: Component, suffix: str) -> Iterator[str]:
    votes = Counter[str]()
    for (word, holder), uses in component.uses.items():
        # A root says what a thing is, where a property may only say its role, as `parent` does.
        votes[pascal_case(word)] += uses * (2 if holder in ("", word) else 1)
    ranked = sorted(votes, key=lambda word: (-votes[word], -len(word), word))
    best = ranked[0] or "Object"
    holders = sorted({pascal_case(holder) for word, holder in component.uses if pascal_case(word) == best})
    choices = [best, *(holder + best for holder in holders if holder != best), *filter(None, ranked)]
    choices += (f"{best}With{key}" for key in map(pascal_case, component.record.properties) if key != best)
    return chain((each + suffix for each in choices), (f"{best}{suffix}{number}" for number in count(2)))
