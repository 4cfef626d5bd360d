"""Runs an agent tool under the project's config, so that an agent sees what CI sees."""

import os
from pathlib import Path
from typing import Any

from wireproof import Engine, PackChoice, Report, ToolError, View, nearest
from wireproof_plugins.lib.command.config import Config, chosen_packs
from wireproof_plugins.lib.command.delivery import Delivery, idle_names, narrowed
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.command.text_report import render
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.api import Contracts
from wireproof_plugins.lib.tools.calls import CONFIG_VARIABLE, Json, allowed_roots, readable_file
from wireproof_plugins.lib.tools.excerpts import Excerpter
from wireproof_plugins.lib.traffic.recorders import Capture

_CONFIRMATION_KEYS = ("rule", "operation", "about", "expected", "count")
_UNDECIDED_KEYS = (*_CONFIRMATION_KEYS, "reason")
_FINDING_KEYS = (
    *_UNDECIDED_KEYS,
    *("id", "cause", "title", "verdict", "severity", "observed", "fix", "contract", "evidence", "accepted"),
)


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

    def answer(self, report: Report) -> Json:
        """Return the report under the configured levels, baseline and gates, shortened for a model."""
        delivery = Delivery.configured(self.config, packs=self.setting("packs"), format="text")
        report = delivery.gated(report)
        if only := self._arguments.get("only"):
            if next(idle_names(report, only), None):
                raise ToolError(
                    "only has a name that is no rule, operation or id of this report", field="only"
                )
            report = narrowed(report, only)
        lists = {
            "violations": (report.failures, _FINDING_KEYS, 12_000),
            "warnings": (
                [found for found in report.findings if found.verdict != "FAIL"],
                _FINDING_KEYS,
                3_000,
            ),
            "unverified": (report.unverified, _UNDECIDED_KEYS, 3_000),
            "confirmations": (report.confirmations, _CONFIRMATION_KEYS, 3_000),
        }
        excerpter, gate_result = Excerpter(self._arguments), GateResult.of(report)
        named = ["api"] if "apis" in report.coverage else []
        # The coverage of many APIs would fill a model's context, and their rows sum it up.
        is_many = len(report.coverage.get("apis", ())) > 1
        coverage = {key: value for key, value in report.coverage.items() if key != "apis" or not is_many}
        lines = [] if "list" in self._arguments else render(report, View()).splitlines()
        return {
            "verdict": report.verdict,
            "gate": {"tripped": gate_result.tripped, "why": gate_result.why},
            **(
                {"apis": excerpter.items("apis", rows, 6_000)} if (rows := report.details.get("apis")) else {}
            ),
            "counts": {name: len(outcomes) for name, (outcomes, *_) in lists.items()},
            **{
                name: excerpter.outcomes(name, outcomes, (*named, *keys), room)
                for name, (outcomes, keys, room) in lists.items()
            },
            "coverage": excerpter.tree("coverage", coverage, 700),
            "report": "\n".join(excerpter.items("report lines", lines, 8_000)),
            "cut": list(excerpter.notes),
            "next": excerpter.next,
        }


def _missing(name: str) -> str:
    raise ToolError(f"{name} is required", field=name)
