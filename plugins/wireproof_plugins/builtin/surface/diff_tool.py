"""The agent tool `wireproof_diff`. The comparison is imported only when the tool is called."""

from typing import TYPE_CHECKING, Any

from wireproof import Engine
from wireproof_plugins.lib.tools.calls import Json, own_tool, readable_file
from wireproof_plugins.lib.tools.excerpts import Excerpter, worst_first

if TYPE_CHECKING:
    from wireproof_plugins.builtin.surface.diff import Diff

_SELECTED_BY = "severity", "kind", "tool", "prompt", "resource"


@own_tool
def wireproof_diff(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.surface.diff import diff_files

    before, after = (readable_file(arguments[field], field) for field in ("before", "after"))
    return diff_excerpt(diff_files(engine, before, after).diff, arguments)


def diff_excerpt(diff: "Diff", arguments: Json) -> dict[str, Any]:
    from wireproof_plugins.builtin.surface.comparison import CLASSES

    rooms = {"regressions": 10_000, "drift": 16_000, "improvements": 3_000, "notes": 3_000}
    document, cutter = diff.to_json(), Excerpter(arguments)
    changes = document["drift"]
    if only := set(arguments.get("only", ())):
        changes = [change for change in changes if only & {change.get(key) for key in _SELECTED_BY}]
    document["drift"] = worst_first(
        changes, lambda change: CLASSES.index(change["severity"]), lambda change: change["kind"]
    )
    return {
        "failed": diff.failed,
        "counts": {name: len(document[name]) for name in rooms},
        **{name: cutter.page(name, document[name], room) for name, room in rooms.items()},
        "cut": list(cutter.notes),
        "next": cutter.next,
    }
