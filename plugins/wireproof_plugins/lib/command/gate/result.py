"""What the gates made of a report. It travels in the report as `gate`, so every format can show it."""

from typing import Self

from msgspec import Struct, convert, to_builtins

from wireproof import Outcome, Report
from wireproof_plugins.lib.command.gate.baseline import Accepted


class Gate(Struct, frozen=True):
    name: str
    tripped: bool
    why: str

    @property
    def flag(self) -> str:
        return "--min-coverage" if self.name == "min-coverage" else f"--fail-on {self.name}"


class GateResult(Struct, frozen=True, kw_only=True):
    gates: tuple[Gate, ...] = ()
    soft_fail: bool = False
    has_baseline: bool = False
    reasons: dict[str, str] = {}
    """Why findings were accepted, by their ids."""
    stale: tuple[Accepted, ...] = ()

    @classmethod
    def of(cls, report: Report) -> Self:
        """A report that no command has delivered has a result with no gates."""
        return convert(report.details.get("gate", {}), cls)

    def attached_to(self, report: Report) -> Report:
        return report.with_details(gate={"tripped": self.tripped} | to_builtins(self))

    def reason_for(self, accepted: Outcome) -> str:
        return self.reasons.get(accepted.id, "known, with no reason given")

    @property
    def tripped(self) -> bool:
        return any(gate.tripped for gate in self.gates)

    @property
    def headline(self) -> str:
        if not self.tripped:
            return "Gate passed"
        return "Gate tripped, but soft-fail is on" if self.soft_fail else "Gate tripped"

    @property
    def deciding(self) -> list[Gate]:
        """The gates that tripped, or all of them if none did."""
        return [gate for gate in self.gates if gate.tripped == self.tripped]

    @property
    def why(self) -> str:
        return "; ".join(f"{gate.why} ({gate.flag})" for gate in self.deciding)

    @property
    def line(self) -> str:
        return f"{self.headline}: {self.why}" if self.gates else ""
