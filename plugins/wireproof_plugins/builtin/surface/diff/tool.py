"""The agent tool `wireproof_diff`. Listing it imports no comparison."""

from typing import TYPE_CHECKING, Any

from wireproof import Engine
from wireproof_plugins.lib.tools.declaration import Json, own_tool
from wireproof_plugins.lib.tools.excerpts import Cutter
from wireproof_plugins.lib.tools.files import readable_file

if TYPE_CHECKING:
    from wireproof_plugins.builtin.surface.diff.result import Diff


@own_tool
def wireproof_diff(engine: Engine, arguments: Json) -> Json:
    from wireproof_plugins.builtin.surface.diff.files import diff_files

    before, after = (readable_file(arguments[field], field) for field in ("before", "after"))
    return diff_excerpt(diff_files(engine, before, after).diff)


def diff_excerpt(diff: "Diff") -> dict[str, Any]:
    rooms = {"regressions": 10_000, "drift": 16_000, "improvements": 3_000, "notes": 3_000}
    document, cutter = diff.to_json(), Cutter()
    return {
        "failed": diff.failed,
        "counts": {name: len(document[name]) for name in rooms},
        **{name: cutter.items(name, document[name], room) for name, room in rooms.items()},
        "cut": list(cutter.notes),
    }
