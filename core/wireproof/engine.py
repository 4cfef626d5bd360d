"""Finds plugins and selects packs. Each engine has a plugin manager of its own."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

import pluggy

from wireproof.errors import InputError, nearest
from wireproof.facts import Subject
from wireproof.hooks import Format, Hooks, Pipeline
from wireproof.packs import Pack, PackChoice, load_pack
from wireproof.registry import PLUGIN_FAILURES, Registry
from wireproof.rulebook import Rulebook
from wireproof.tools import Tool


class Engine:
    """Every installed plugin, and the given ones: modules or objects with `@hookimpl` functions."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.problems: list[str] = []
        """One line for each plugin that failed to load. Only runs that need it are affected."""
        self._given = tuple(plugins)
        self._loaded_packs: dict[str, Pack] = {}
        self._manager = pluggy.PluginManager("wireproof")
        self._manager.add_hookspecs(Hooks)
        for point in sorted(entry_points(group="wireproof"), key=lambda point: (point.name, point.value)):
            self._register(point.name, point.load)
        for number, plugin in enumerate(self._given):
            name = getattr(plugin, "__name__", type(plugin).__name__)
            self._register(name, partial(self._given.__getitem__, number))

        self.packs: Registry[Path] = self._registry("packs", "pack")
        self.subjects: Registry[type[Subject]] = self._registry("subjects", "subject kind")
        self.observers: Registry[type[Any]] = self._registry("observers", "observer")
        self.readers: Registry[type[Any]] = self._registry("readers", "reader")
        self.pipelines: Registry[Pipeline] = self._registry("pipelines", "pipeline")
        self.formats: Registry[Format] = self._registry("formats", "format")
        self.fixers: Registry[Callable[[Any], Any]] = self._registry("fixers", "fixer")
        self.commands: Registry[Callable[..., Any]] = self._registry("commands", "command")
        self.tools: Registry[Tool] = self._registry("tools", "tool")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self._given,)

    def pack(self, choice: str | Path) -> Pack:
        """An installed pack by its name, or any pack by its folder."""
        name = str(PackChoice.parse(choice).name)
        is_folder = isinstance(choice, Path) or (
            name not in self.packs and ("/" in name or os.access(name, os.F_OK))
        )
        folder = Path(name) if is_folder else self.packs[name]
        if (key := os.path.realpath(folder)) not in self._loaded_packs:
            self._loaded_packs[key] = load_pack(folder, self.subjects, installed=not is_folder)
        return self._loaded_packs[key]

    def rulebook(
        self,
        choices: Iterable[str | Path],
        kinds: Collection[str] | None = None,
        defaults: Iterable[str] = (),
    ) -> Rulebook:
        """The rules of the chosen packs; `all` chooses every installed one.

        The `defaults` are chosen too if nothing else is, or if a choice is `+NAME`.
        `kinds` are the subject kinds that the caller can supply. A pack with a rule on another kind
        would pass unchecked, so `all` leaves it out, and it is an error to name one except as `NAME:partial`.
        """
        chosen = list(map(PackChoice.parse, choices))
        if not chosen or any(choice.adds for choice in chosen):
            chosen = [*map(PackChoice, defaults), *chosen]
        packs: dict[str, Pack] = {}
        for name, _, in_part in chosen:
            for pack in map(self.pack, self.packs if name == "all" else [name]):
                unmet = sorted(
                    rule.kind for rule in pack.rules if kinds is not None and rule.kind not in kinds
                )
                can_run_in_part = len(unmet) < len(pack.rules)
                if not unmet or (in_part and can_run_in_part):
                    if packs.setdefault(pack.name, pack) is not pack:
                        raise InputError(f"{pack.folder}: another selected pack is also named '{pack.name}'")
                elif name != "all":
                    hint = f". To run its other rules, choose '{name}:partial'" if can_run_in_part else ""
                    raise InputError(
                        f"pack '{pack.name}' judges '{unmet[0]}' subjects; this command gives none{hint}"
                    )
        return Rulebook(packs.values(), kinds)

    def _register(self, name: str, load: Callable[[], object]) -> None:
        # pluggy's own entry-point loader skips a taken name silently.
        if self._manager.has_plugin(name):
            self.problems.append(f"two plugins are named '{name}', and only the first is loaded")
            return
        try:
            self._manager.register(load(), name)
            self._check_hook_names()
        except PLUGIN_FAILURES as error:
            self._manager.unregister(name=name)
            cause = str(error) if isinstance(error, InputError) else repr(error)
            self.problems.append(f"plugin '{name}' failed to load: {cause}")

    def _check_hook_names(self) -> None:
        """As pluggy's `check_pending`, but naming the nearest hook."""
        for name, hook in vars(self._manager.hook).items():
            if not (hook.has_spec() or all(offer.optionalhook for offer in hook.get_hookimpls())):
                raise InputError(f"no hook is named '{name}'{nearest(name, vars(Hooks))}")

    def _registry(self, hook: str, what: str) -> Registry[Any]:
        registry: Registry[Any] = Registry(what, self.problems)
        # Each plugin is called alone, so that a failure has a name and spares the others.
        for offer in getattr(self._manager.hook, f"wireproof_{hook}").get_hookimpls():
            try:
                registry.offer(offer.plugin_name, offer.function())
            except PLUGIN_FAILURES as error:
                self.problems.append(f"plugin '{offer.plugin_name}' failed in wireproof_{hook}: {error!r}")
        return registry
