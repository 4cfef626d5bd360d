"""What plugins offer through one hook, by name, imported only when a run asks for it."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TypeVar

from wireproof.errors import InputError, alternatives, nearest

T = TypeVar("T")
# A plugin that calls `sys.exit(0)` as it loads must not end the run as if it had passed.
PLUGIN_FAILURES = (Exception, SystemExit)


class Registry(Mapping[str, T]):
    """A name that is unknown, contested or broken raises `InputError`, and only when looked up."""

    def __init__(self, what: str, broken_plugins: list[str]) -> None:
        self._what = what
        self._broken_plugins = broken_plugins
        self._offers: dict[str, dict[str, T | str]] = {}

    def offer(self, plugin: str, things: Mapping[str, T | str]) -> None:
        for name, thing in things.items():
            self._offers.setdefault(name, {})[plugin] = thing

    def __getitem__(self, name: str) -> T:
        if name not in self._offers:
            causes = "".join(f" ({problem})" for problem in self._broken_plugins)
            hint = nearest(name, self) or alternatives(name, self)
            raise InputError(f"no {self._what} is named '{name}'{hint}{causes}")
        (plugin, thing), *rivals = sorted(self._offers[name].items())
        if rivals:
            raise InputError(f"plugins '{plugin}' and '{rivals[0][0]}' both offer the {self._what} '{name}'")
        try:
            return resolve_name(thing) if isinstance(thing, str) else thing
        except PLUGIN_FAILURES as error:
            raise InputError(
                f"plugin '{plugin}' failed to load the {self._what} '{name}': {error!r}"
            ) from error

    def __contains__(self, name: object) -> bool:
        return name in self._offers

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._offers))

    def __len__(self) -> int:
        return len(self._offers)

    def usable(self) -> tuple[dict[str, T], list[str]]:
        """All that loads, and what is wrong with the rest."""
        things, problems = {}, []
        for name in self:
            try:
                things[name] = self[name]
            except InputError as error:
                problems.append(str(error))
        return things, problems
