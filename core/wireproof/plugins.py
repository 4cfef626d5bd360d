"""The hooks that plugins implement, and the `Engine`, which loads plugins and looks up what they offer."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import pluggy
from msgspec import Struct

from wireproof.errors import InputError, alternatives, nearest
from wireproof.facts import Subject
from wireproof.language.declarations import Conditions
from wireproof.packs import Pack, PackChoice, ParamSettings, load_pack
from wireproof.report import Report, View
from wireproof.rulebook import Rulebook

T = TypeVar("T")
# A plugin that calls `sys.exit(0)` as it loads must not end the run as if it had passed.
PLUGIN_FAILURES = (Exception, SystemExit)


class Registry(Mapping[str, T]):
    """What plugins offer through one hook, by name.

    A thing is imported only when it is looked up. Only then does a name that is unknown, offered twice or
    broken raise `InputError`.
    """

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
        """Return everything that loads, and a line on each thing that does not."""
        things, problems = {}, []
        for name in self:
            try:
                things[name] = self[name]
            except InputError as error:
                problems.append(str(error))
        return things, problems


class Tool(Struct, frozen=True, kw_only=True):
    """An agent tool. It is declared once, for MCP, Hermes and `ask` alike."""

    description: str
    input_schema: Mapping[str, Any]
    output_schema: Mapping[str, Any]
    handler: Callable[["Engine", dict[str, Any]], dict[str, Any]]
    """It gets arguments that fit `input_schema`, and raises `ToolError` for what a schema cannot check."""
    read_only: bool = False
    """True if the tool changes nothing and contacts nothing, so a client may call it without asking."""


class ToolError(InputError):
    """An argument is unusable. `field` is its path, such as `redirects[0].status`."""

    def __init__(self, detail: str, *, field: str = "", code: str = "INVALID_INPUT") -> None:
        super().__init__(detail)
        self.field = field
        self.code = code


hookspec = pluggy.HookspecMarker("wireproof")
hookimpl = pluggy.HookimplMarker("wireproof")

Format: TypeAlias = Callable[[Report, View], str]
Pipeline: TypeAlias = Callable[["Engine", Rulebook, Any], Report]


class Hooks(Protocol):
    """The hooks of the `wireproof` entry-point group.

    Each returns a mapping from a name to a thing, or to a `"module:attribute"` string that is imported only
    by a run that needs it.
    """

    @hookspec
    def wireproof_packs(self) -> Mapping[str, Path]:
        """Return pack folders, by the names in their manifests."""

    @hookspec
    def wireproof_subjects(self) -> Mapping[str, type[Subject] | str]:
        """Return subject classes, by the kind that rules name after `on`."""

    @hookspec
    def wireproof_observers(self) -> Mapping[str, type[Any] | str]:
        """Return classes that build subjects from recorded traffic, by each kind that they build."""

    @hookspec
    def wireproof_readers(self) -> Mapping[str, type[Any] | str]:
        """Return classes that each read one format of recorded traffic."""

    @hookspec
    def wireproof_pipelines(self) -> Mapping[str, Pipeline | str]:
        """Return functions that judge a pack's sample document as a real run would."""

    @hookspec
    def wireproof_formats(self) -> Mapping[str, Format | str]:
        """Return functions that render a report, by the name that `--format` takes."""

    @hookspec
    def wireproof_fixers(self) -> Mapping[str, Callable[[Any], Any] | str]:
        """Return functions that propose an edit to settle a cause, by the id of its rule."""

    @hookspec
    def wireproof_commands(self) -> Mapping[str, Callable[..., Any] | str]:
        """Return Click commands. Their context object is the `Engine`."""

    @hookspec
    def wireproof_tools(self) -> Mapping[str, Tool | str]:
        """Return agent tools, which MCP, Hermes and `ask` all serve."""


class Engine:
    """Loads every installed plugin, and any given ones: modules or objects with `@hookimpl` functions.

    Each engine has its own plugin manager, so engines share no state.
    """

    def __init__(self, plugins: Iterable[object] = (), params: ParamSettings | None = None) -> None:
        """`params` are values for the params of packs, by the name of the pack and then of the param."""
        self.params = params or {}
        self.problems: list[str] = []
        """One line for each plugin that failed to load. Only runs that need it are affected."""
        self.tolerant = False
        """True if a pack loads without its rules that do not compile. This is only for proving packs."""
        self._given = tuple(plugins)
        self.ignore: tuple[str, ...] = ()
        """Patterns of the operations that the user leaves out of every run. A `*` stands for any text."""
        self._conditions: Conditions = {}
        self._loaded_packs: dict[str, Pack] = {}
        self._manager = pluggy.PluginManager("wireproof")
        self._manager.add_hookspecs(Hooks)
        points = entry_points()
        for point in sorted(points.select(group="wireproof"), key=lambda point: (point.name, point.value)):
            self._register(point.name, point.load)
        for number, plugin in enumerate(self._given):
            name = getattr(plugin, "__name__", type(plugin).__name__)
            self._register(name, partial(self._given.__getitem__, number))

        self.packs: Registry[Path] = self._registry("packs", "pack")
        self._data_only: set[Path] = set()
        for point in points.select(group="wireproof.packs"):
            if point.dist:  # its value names a folder, which is found and never imported
                self._data_only.add(
                    folder := Path(str(point.dist.locate_file(point.value.replace(".", "/"))))
                )
                self.packs.offer(point.dist.name, {point.name: folder})
        self.subjects: Registry[type[Subject]] = self._registry("subjects", "subject kind")
        self.observers: Registry[type[Any]] = self._registry("observers", "observer")
        self.readers: Registry[type[Any]] = self._registry("readers", "reader")
        self.pipelines: Registry[Pipeline] = self._registry("pipelines", "pipeline")
        self.formats: Registry[Format] = self._registry("formats", "format")
        self.fixers: Registry[Callable[[Any], Any]] = self._registry("fixers", "fixer")
        self.commands: Registry[Callable[..., Any]] = self._registry("commands", "command")
        self.tools: Registry[Tool] = self._registry("tools", "tool")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...], dict[str, Any]]:
        return (
            type(self),
            (self._given, self.params),
            {"ignore": self.ignore, "_conditions": self._conditions},
        )

    def configure(self, params: ParamSettings, conditions: Conditions) -> None:
        """Set how packs load from now on: their params, and conditions that rules put to each subject."""
        if (params, conditions) != (self.params, self._conditions):
            self.params, self._conditions, self._loaded_packs = params, conditions, {}

    def pack(self, choice: str | Path, *, reload: bool = False) -> Pack:
        """Load an installed pack by its name, or any pack by its folder. It is read once, unless `reload`."""
        name = str(PackChoice.parse(choice).name)
        is_folder = isinstance(choice, Path) or (
            name not in self.packs and ("/" in name or os.access(name, os.F_OK))
        )
        folder = Path(name) if is_folder else self.packs[name]
        if (key := os.path.realpath(folder)) not in self._loaded_packs or reload:
            if folder.is_dir() and not (folder / "pack.yaml").exists():
                raise InputError(
                    f"{folder}: not a pack, as it has no pack.yaml; `wireproof new-pack` starts one"
                )
            is_trusted = not is_folder and folder not in self._data_only
            self._loaded_packs[key] = load_pack(
                folder,
                self.subjects,
                installed=is_trusted,
                settings=self.params,
                conditions=self._conditions,
                tolerant=self.tolerant,
            )
        return self._loaded_packs[key]

    def rulebook(
        self,
        choices: Iterable[str | Path],
        kinds: Collection[str] | None = None,
        defaults: Iterable[str] = (),
        *,
        also: Collection[str] = (),
        aside: Collection[str] = (),
    ) -> Rulebook:
        """Return the rules of the chosen packs. The choice `all` stands for every installed pack.

        The `defaults` are chosen too if nothing else is, or if a choice is `+NAME`.
        `kinds` are the subject kinds that the caller can supply. A pack with a rule on another kind
        would pass unchecked, so `all` leaves it out, and it is an error to name one except as `NAME:partial`.

        The caller can supply the kinds in `also` too, though `all` takes no pack that has only those. Rules
        on the kinds in `aside` are another command's to run, and do not keep a pack from being chosen.
        """
        chosen = list(map(PackChoice.parse, choices))
        if not chosen or any(choice.adds for choice in chosen):
            chosen = [*map(PackChoice, defaults), *chosen]
        packs: dict[str, Pack] = {}
        for name, _, in_part in chosen:
            for pack in map(self.pack, self.packs if name == "all" else [name]):
                judged = {rule.kind for rule in pack.rules}
                given = judged if kinds is None else judged & {*kinds, *(() if name == "all" else also)}
                unmet = sorted(judged.difference(given, also, aside if given else ()))
                if given and (in_part or not unmet):
                    if packs.setdefault(pack.name, pack) is not pack:
                        raise InputError(f"{pack.folder}: another selected pack is also named '{pack.name}'")
                elif name != "all":
                    hint = f". To run its other rules, choose '{name}:partial'" if given else ""
                    raise InputError(
                        f"pack '{pack.name}' checks '{unmet[0]}' subjects; this command gives none{hint}"
                    )
        return Rulebook(packs.values(), None if kinds is None else {*kinds, *also}, aside)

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
        """Do what pluggy's `check_pending` does, but name the nearest hook in the error."""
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
