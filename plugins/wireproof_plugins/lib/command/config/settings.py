"""What the config file and the environment set for one command."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from wireproof import Engine, InputError, PackChoice, nearest, parse_document, read_text
from wireproof_plugins.lib.base.storage import check_stored
from wireproof_plugins.lib.command.config.environment import environment_settings
from wireproof_plugins.lib.command.config.levels import Levels
from wireproof_plugins.lib.command.config.repeats import refuse_repeated_keys
from wireproof_plugins.lib.traffic.recorders import Capture

CONFIG_FORMAT = "wireproof.config/1"
PYTEST_SECTION = "pytest"
"""The plugin has a section in `commands`, though it is none."""
_USUAL_NAMES = ("wireproof.yaml", "wireproof.yml")
_HERE = Path()
_ABOUT_A_CONTRACT = ("packs", "min_coverage")


class Config:
    def __init__(
        self,
        engine: Engine,
        file: Path | None = None,
        command: str = "",
        *,
        takes_contract: bool = True,
        folder: Path = _HERE,
    ) -> None:
        """With no `file`, the one in `folder` is read, if there is one.

        `command` picks a section of `commands`. Top-level `packs` and `min_coverage` are about a contract.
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
        """Each setting by the last part of its key."""
        # Apart from `values`, since an optional input changes what `replay` and `breaking` do.
        inputs = shared | own
        self.contract = str(self._beside(inputs["contract"])) if "contract" in inputs else None
        self.traffic = tuple(str(self._beside(name)) for name in _listed(inputs.get("traffic", ())))
        self._overlays = [self._beside(name) for name in _listed(inputs.get("overlays", ()))]
        self._rules: dict[str, Any] = shared.get("rules", {}) | own.get("rules", {})

    def overlays_of(self, contract: str | Path) -> list[Path]:
        """They are for the contract that the config names or, if it names none, for any."""
        is_other = self.contract and os.path.realpath(self.contract) != os.path.realpath(contract)
        return [] if is_other else self._overlays

    def as_recorded(self, name: object) -> Capture:
        """The name of some traffic, with what is stated of its recorder."""
        return Capture(name, keeps=self.values.get("keeps", ()), drops=self.values.get("drops", ()))

    def require_in_scope(self, url: str) -> None:
        """Raises `InputError` if the config has a scope and `url` is outside it."""
        from wireproof_plugins.lib.base.scope import Scope

        if self.values.keys() & {"allow", "deny"}:
            decision = Scope(self.values.get("allow", ()), self.values.get("deny", ())).check(url)
            if not decision.in_scope:
                raise InputError(f"the URL is outside the configured scope: {decision.reason}")

    def levels(self, packs: Iterable[str]) -> Levels:
        """The rules' levels. A rule may be of these packs, of any that the file names, or installed."""
        sections = self._document, *self._document.get("commands", {}).values()
        named = (pack for section in sections for pack in self._flattened(section).get("packs", ()))
        known: set[str] = set()
        chosen = [pack for pack in packs if PackChoice.parse(pack).name != "all"]
        for name in (*chosen, *named, *sorted(self.engine.packs, key=_drift_first)):
            if self._rules.keys() <= known:
                break  # loading a pack takes time
            with suppress(*(() if name in chosen else (InputError,))):
                known.update(rule.id for rule in self.engine.pack(name).rules)
        if unknown := min(self._rules.keys() - known, default=None):
            raise InputError(
                f"{self.file}: rules: no rule is named '{unknown}'{nearest(unknown.upper(), known)}"
            )
        return Levels(self._rules)

    def _load(self, file: Path) -> dict[str, Any]:
        document = parse_document(text := read_text(file), str(file))
        if not isinstance(document, dict | None):
            raise InputError(f"{file}: expected a mapping of settings, such as packs, rules and output")
        document = check_stored({"format": CONFIG_FORMAT} | (document or {}), CONFIG_FORMAT, file)
        refuse_repeated_keys(text, file)
        for name in document.get("commands", ()):
            if name not in self.engine.commands and name != PYTEST_SECTION:
                hint = nearest(name, self.engine.commands)
                raise InputError(f"{file}: commands: no command is named '{name}'{hint}")
        return document

    def _flattened(self, section: dict[str, Any]) -> dict[str, Any]:
        values = section.get("output", {}) | section.get("scope", {}) | section.get("recorder", {})
        values |= {key: section[key] for key in ("packs", "servers") if key in section}
        for key in values.keys() & {"packs", "servers", "fail_on"}:
            values[key] = _listed(values[key])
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
        return (self.file or Path()).parent / path


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _webhooks(given: Any) -> list[str]:
    """As `--webhook` takes them."""
    if not isinstance(given, dict):
        return _listed(given)
    return [f"{name}={url}" for name, urls in given.items() for url in _listed(urls)]


def _drift_first(pack: str) -> bool:
    """Most configs are about those packs, which the run then loads in any case."""
    return not pack.endswith("-drift")
