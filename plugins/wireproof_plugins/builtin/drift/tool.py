"""The agent tool `wireproof_drift`. Listing it imports no pipeline."""

from typing import Any

from wireproof import Engine, Report, ToolError, View, nearest
from wireproof_plugins.lib.command.text_report import render
from wireproof_plugins.lib.tools.declaration import Json, own_tool
from wireproof_plugins.lib.tools.excerpts import Cutter
from wireproof_plugins.lib.tools.files import allowed_roots, readable_file

_CONFIRMATION_KEYS = ("rule", "operation", "about", "expected", "count")
_DOUBT_KEYS = (*_CONFIRMATION_KEYS, "reason")
_FINDING_KEYS = (
    *_DOUBT_KEYS,
    "id",
    "title",
    "verdict",
    "severity",
    "observed",
    "fix",
    "contract",
    "evidence",
)


@own_tool
def wireproof_drift(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.lib.matching.drift import drift

    contract, traffic = (readable_file(arguments[field], field) for field in ("contract", "traffic"))
    servers, packs = arguments.get("servers", ()), arguments.get("packs", ())
    for index, pack in enumerate(packs):
        if pack != "all" and pack not in engine.packs:  # the engine would take it for a folder, anywhere
            problem = f"no installed pack is named '{pack}'{nearest(pack, engine.packs)}"
            raise ToolError(problem, field=f"packs[{index}]")
    return drift_excerpt(
        drift(contract, traffic, servers=servers, packs=packs, jobs=1, roots=allowed_roots(), engine=engine)
    )


def drift_excerpt(report: Report) -> dict[str, Any]:
    warnings = [found for found in report.findings if found.verdict != "FAIL"]
    lists = {
        "violations": (report.failures, _FINDING_KEYS, 12_000),
        "warnings": (warnings, _FINDING_KEYS, 3_000),
        "unverified": (report.unverified, _DOUBT_KEYS, 3_000),
        "confirmations": (report.confirmations, _CONFIRMATION_KEYS, 3_000),
    }
    cutter = Cutter()
    return {
        "verdict": report.verdict,
        "counts": {name: len(outcomes) for name, (outcomes, *_) in lists.items()},
        **{name: cutter.outcomes(name, *arguments) for name, arguments in lists.items()},
        "coverage": cutter.tree("coverage", report.coverage, 700),
        "report": "\n".join(cutter.items("report lines", render(report, View()).splitlines(), 8_000)),
        "cut": list(cutter.notes),
    }
