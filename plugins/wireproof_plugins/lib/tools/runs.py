"""Runs an agent tool under the project's config, so that an agent sees what CI sees."""

import os
from pathlib import Path
from typing import Any

from wireproof import Engine, PackChoice, Report, ToolError, nearest
from wireproof_plugins.lib.command.config import Config, chosen_packs
from wireproof_plugins.lib.command.delivery import Delivery
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.api import Contracts
from wireproof_plugins.lib.tools.answers import report_answer
from wireproof_plugins.lib.tools.calls import CONFIG_VARIABLE, Json, allowed_roots, readable_file
from wireproof_plugins.lib.traffic.recorders import Capture


class ToolRun:
    """One call of a tool.

    The user's config is read anew for each call, and the caller cannot choose another.
    """

    def __init__(self, engine: Engine, command: str, arguments: Json, *, takes_contract: bool = True) -> None:
        file = Path(named) if (named := os.environ.get(CONFIG_VARIABLE)) else None
        self.config = Config(engine, file, command, takes_contract=takes_contract, folder=allowed_roots()[0])
        self._arguments = arguments
        for index, pack in enumerate(arguments.get("packs", ())):
            # The engine would take any other name for a folder, anywhere.
            if (name := PackChoice.parse(pack).name) != "all" and name not in engine.packs:
                problem = f"no installed pack is named '{name}'{nearest(str(name), engine.packs)}"
                raise ToolError(problem, field=f"packs[{index}]")

    def setting(self, name: str) -> Any:
        """Return a list such as `packs` or `servers`: the argument, or else the config's."""
        given, configured = self._arguments.get(name, ()), self.config.values.get(name, ())
        return (chosen_packs(given, configured) if name == "packs" else given) or configured

    def contract(self) -> Contracts:
        """Return the contract with the config's overlays, or else the config's APIs."""
        given = self._arguments.get("contract")
        if given is not None and given not in self.config.apis:
            given = self._contract()
        if apis := self.config.named_apis(given):
            return apis
        file = self._contract()
        return Overlaid(file, overlays) if (overlays := self.config.overlays_of(file)) else file

    def _contract(self) -> Path:
        if "contract" in self._arguments:
            return readable_file(self._arguments["contract"], "contract")
        return Path(self.config.contract or _missing("contract"))

    def traffic(self) -> list[Capture]:
        if "traffic" in self._arguments:
            return [self.config.as_recorded(readable_file(self._arguments["traffic"], "traffic"))]
        return [self.config.as_recorded(name) for name in self.config.traffic or [_missing("traffic")]]

    def gated(self, report: Report) -> Report:
        """Return the report under the configured levels, baseline and gates."""
        return Delivery.configured(self.config, packs=self.setting("packs"), format="text").gated(report)

    def answer(self, report: Report) -> Json:
        """Return what CI would make of the report, shortened for a model."""
        return report_answer(self.gated(report), self._arguments)


def _missing(name: str) -> str:
    raise ToolError(f"{name} is required", field=name)
