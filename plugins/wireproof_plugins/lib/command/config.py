"""Reads a command's settings from `wireproof.yaml` and from `WIREPROOF_*` environment variables."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wireproof import (
    ConditionError,
    Engine,
    InputError,
    Pack,
    PackChoice,
    nearest,
    parse_document,
    read_text,
    repeated_keys,
)
from wireproof_plugins.lib.base.storage import check_stored
from wireproof_plugins.lib.command.gates import percentage
from wireproof_plugins.lib.command.levels import Levels
from wireproof_plugins.lib.traffic.recorders import Capture

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.api import Api

CONFIG_FORMAT = "wireproof.config/1"
PYTEST_SECTION = "pytest"
"""The pytest plugin has a section in `commands`, though it is not a command."""
_USUAL_NAMES = ("wireproof.yaml", "wireproof.yml")
_HERE = Path()
_OF_ONE_API = ("contract", "overlays", "servers", "webhooks")
_ABOUT_A_CONTRACT = ("packs", "min_coverage")


class Config:
    """The settings of one command. The environment beats the command's section, which beats the top level."""

    def __init__(
        self,
        engine: Engine,
        file: Path | None = None,
        command: str = "",
        *,
        takes_contract: bool = True,
        folder: Path = _HERE,
    ) -> None:
        """Read `file` or, with none, the config in `folder` if there is one.

        `command` picks a section of `commands`. The top-level `packs` and `min_coverage` apply only to a
        command that `takes_contract`.
        """
        self.engine = engine
        self.file = file or next(filter(os.path.lexists, (folder / name for name in _USUAL_NAMES)), None)
        self._document = self._load(self.file) if self.file else {}
        shared, own = self._document, self._document.get("commands", {}).get(command, {})
        inherited = {
            key: value
            for key, value in self._flattened(shared).items()
            if takes_contract or key not in _ABOUT_A_CONTRACT
        }
        self.values = inherited | self._flattened(own) | environment_settings(os.environ)
        """The settings, by the last part of their keys."""
        # The contract and the traffic stay out of `values`, which become the defaults of every command.
        # `replay` and `breaking` do a different job when they are given those.
        inputs = shared | own
        self.contract = str(self._beside(inputs["contract"])) if "contract" in inputs else None
        self.apis: dict[str, dict[str, Any]] = {} if "contract" in own else inputs.get("apis", {})
        """The settings of each API, as the file has them."""
        if self.apis:
            self.contract = None
        self.traffic = tuple(str(self._beside(name)) for name in as_list(inputs.get("traffic", ())))
        self._overlays = self._overlays_in(inputs)
        rules_of_apis = {name: api.get("rules", {}) for name, api in self.apis.items()}
        self._levels = Levels(shared.get("rules", {}) | own.get("rules", {}), rules_of_apis)
        engine.ignore = tuple((shared | own).get("ignore", ()))
        engine.configure(shared.get("params", {}), self._levels.conditions(self.file))

    def named_apis(self, only: str | Path | None = None) -> tuple["Api", ...]:
        """Return the config's `apis`.

        With `only`, which is an API's name or its contract, the others are not judged. If it is neither, the
        result is empty.
        """
        chosen = self._apis_called(only) if only else list(self.apis)
        return tuple(self._api(name, is_judged=name in chosen) for name in self.apis) if chosen else ()

    def _apis_called(self, given: str | Path) -> list[str]:
        if str(given) in self.apis:
            return [str(given)]
        files = {name: os.path.realpath(self._beside(own["contract"])) for name, own in self.apis.items()}
        return [name for name, file in files.items() if file == os.path.realpath(given)]

    def _api(self, name: str, *, is_judged: bool) -> "Api":
        from wireproof_plugins.lib.openapi.overlays import Overlaid
        from wireproof_plugins.lib.run.api import Api

        own = self.apis[name]
        contract = str(self._beside(own["contract"]))
        if not Path(contract).is_file():  # It may never be loaded, and a typo must not pass for no traffic.
            raise InputError(f"{self.file}: apis.{name}.contract: there is no file {contract}")
        if overlays := self._overlays_in(own):
            contract = Overlaid(contract, overlays)
        servers, webhooks = as_list(own.get("servers", ())), _webhooks(own.get("webhooks", ()))
        return Api(contract, servers, webhooks, name=name, is_judged=is_judged)

    def _overlays_in(self, section: dict[str, Any]) -> list[Path]:
        return [self._beside(name) for name in as_list(section.get("overlays", ()))]

    def overlays_of(self, contract: str | Path) -> list[Path]:
        """Return the overlays.

        They are for the contract that the config names or, if it names none, for any.
        """
        if self.apis:
            names = self._apis_called(contract)
            return self._overlays_in(self.apis[names[0]]) if names else []
        is_other = self.contract and os.path.realpath(self.contract) != os.path.realpath(contract)
        return [] if is_other else self._overlays

    def as_recorded(self, name: object) -> Capture:
        """Return a capture's file name as a `Capture`, which adds what the config says its recorder keeps."""
        return Capture(name, keeps=self.values.get("keeps", ()), drops=self.values.get("drops", ()))

    def require_in_scope(self, url: str) -> None:
        """Raise `InputError` if the config has a scope and `url` is outside it."""
        from wireproof_plugins.lib.base.scope import Scope

        if self.values.keys() & {"allow", "deny"}:
            decision = Scope(self.values.get("allow", ()), self.values.get("deny", ())).check(url)
            if not decision.in_scope:
                raise InputError(f"the URL is outside the configured scope: {decision.reason}")

    def known_packs(self, chosen: Iterable[str], warn: Callable[[str], None]) -> Iterator[Pack]:
        """Yield the chosen packs, those that the file names, and the installed ones, loading each on demand.

        A broken pack spoils only the runs that choose it. Any other is passed over with a warning.
        """
        sections = self._document, *self._document.get("commands", {}).values()
        named = (pack for section in sections for pack in self._flattened(section).get("packs", ()))
        chosen = list(chosen)
        for name in dict.fromkeys((*chosen, *named, *sorted(self.engine.packs, key=_drift_first))):
            try:
                if PackChoice.parse(name).name != "all":
                    yield self.engine.pack(name)
            except InputError as error:
                if name in chosen or isinstance(error, ConditionError):
                    raise
                warn(f"pack '{name}' failed to load: {error}")

    def levels(self, packs: Iterable[str]) -> Levels:
        """Return the levels, such as `should` or `off`, that the config gives to rules.

        Raise `InputError` if `rules` or `params` name something in no selected, configured or installed pack.
        """
        rules, names, broken = set[str](), set[str](), list[str]()
        known = self.known_packs(packs, broken.append)
        # Loading a pack takes time, so this stops once all are found.
        while (self._levels.rules - rules or self.engine.params.keys() - names) and (
            pack := next(known, None)
        ):
            rules.update(rule.id for rule in pack.rules)
            names.add(pack.name)
        if unknown := min(self._levels.rules - rules, default=None):
            raise InputError(
                f"{self.file}: rules: no rule is named '{unknown}'{nearest(unknown.upper(), rules)}"
            )
        if unknown := min(self.engine.params.keys() - names, default=None):
            hint = nearest(unknown, names) + "".join(f" ({problem})" for problem in broken)
            raise InputError(f"{self.file}: params: no pack is named '{unknown}'{hint}")
        return self._levels

    def _load(self, file: Path) -> dict[str, Any]:
        document = parse_document(text := read_text(file), str(file))
        if not isinstance(document, dict | None):
            raise InputError(f"{file}: expected a mapping of settings, such as packs, rules and output")
        document = check_stored({"format": CONFIG_FORMAT} | (document or {}), CONFIG_FORMAT, file)
        if repeats := repeated_keys(text):  # A second `output` would silently drop the gates of the first.
            raise InputError(f"{file}: line {repeats[0].line}: '{repeats[0].key}' is set twice")
        for name in document.get("commands", ()):
            if name not in self.engine.commands and name != PYTEST_SECTION:
                hint = nearest(name, self.engine.commands)
                raise InputError(f"{file}: commands: no command is named '{name}'{hint}")
        for section in (document, *document.get("commands", {}).values()):
            if "apis" in section and (keys := [key for key in _OF_ONE_API if key in section]):
                raise InputError(f"{file}: '{keys[0]}' belongs to one API, so move it under 'apis'")
        return document

    def _flattened(self, section: dict[str, Any]) -> dict[str, Any]:
        """Return a section's settings by the last part of their keys, with paths resolved."""
        values = section.get("output", {}) | section.get("scope", {}) | section.get("recorder", {})
        values |= {key: section[key] for key in ("packs", "servers") if key in section}
        for key in values.keys() & {"packs", "servers", "fail_on"}:
            values[key] = as_list(values[key])
        if "webhooks" in section:
            values["webhooks"] = _webhooks(section["webhooks"])
        if "baseline" in values:
            values["baseline"] = self._beside(values["baseline"])
        if "packs" in values:
            values["packs"] = list(map(self._pack, values["packs"]))
        return dict(values)

    def _pack(self, written: str) -> str:
        choice = PackChoice.parse(written)
        if (name := str(choice.name)) == "all" or name in self.engine.packs:
            return written
        folder = self._beside(name)
        return (
            str(choice._replace(name=f"{folder}/")) if "/" in name or os.access(folder, os.F_OK) else written
        )

    def _beside(self, path: str) -> Path:
        """Resolve a path against the config file's folder."""
        return (self.file or Path()).parent / path


def as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _webhooks(given: Any) -> list[str]:
    """Return the `webhooks` setting in the form that `--webhook` takes."""
    if not isinstance(given, dict):
        return as_list(given)
    return [f"{name}={url}" for name, urls in given.items() for url in as_list(urls)]


def _drift_first(pack: str) -> bool:
    """A sort key that puts the drift packs first.

    Most configs are about them, and the run loads them anyway.
    """
    return not pack.endswith("-drift")


_PREFIX = "WIREPROOF_"
_ON, _OFF = ("1", "true", "t", "yes", "y", "on"), ("0", "false", "f", "no", "n", "off", "")


def _parse_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _parse_boolean(text: str) -> bool:
    if (word := text.strip().lower()) not in _ON + _OFF:
        raise ValueError(f"'{text}' is not a valid boolean; use true or false")
    return word in _ON


_READERS: dict[str, Callable[[str], Any]] = {
    "PACKS": _parse_list,
    "SERVERS": _parse_list,
    "WEBHOOKS": _parse_list,
    "OUTPUT__BASELINE": str,
    "OUTPUT__FAIL_ON": _parse_list,
    "OUTPUT__FORMAT": str,
    "OUTPUT__MIN_COVERAGE": percentage,
    "OUTPUT__SOFT_FAIL": _parse_boolean,
    "OUTPUT__STRICT": _parse_boolean,
    "RECORDER__DROPS": _parse_list,
    "RECORDER__KEEPS": _parse_list,
    "SCOPE__ALLOW": _parse_list,
    "SCOPE__DENY": _parse_list,
}


def environment_settings(environment: Mapping[str, str]) -> dict[str, Any]:
    """Return the settings by the last part of their keys.

    `WIREPROOF_OUTPUT__FAIL_ON` stands for `output.fail_on`. An empty variable counts as unset.
    """
    settings = {}
    for name in sorted(name for name in environment if name.startswith(_PREFIX) and environment[name]):
        key = name.removeprefix(_PREFIX)
        if key in _READERS:
            try:
                settings[key.rpartition("__")[2].lower()] = _READERS[key](environment[name])
            except ValueError as error:
                raise InputError(f"{name}: {error}") from None
        elif "__" in key or _is_near_miss(key):  # a name such as WIREPROOF_TOKEN is the user's own
            hint = nearest(name, (_PREFIX + known for known in _READERS))
            raise InputError(f"{name}: no setting has this name{hint}")
    return settings


def _is_near_miss(key: str) -> bool:
    """True if a variable's name lacks only the double underscore or the section."""
    return any(key in (known.replace("__", "_"), known.rpartition("__")[2]) for known in _READERS)


def chosen_packs(chosen: Sequence[str], configured: Sequence[str]) -> tuple[str, ...]:
    """Return the packs to run. If the config names packs, those are the defaults that `+NAME` adds to."""
    choices = list(map(PackChoice.parse, chosen))
    if configured and list(chosen) != list(configured) and any(choice.adds for choice in choices):
        return *configured, *(str(choice._replace(adds=False)) for choice in choices)
    return tuple(chosen)
