"""The text report of `wireproof surface`: what was recorded, then what changed, class by class."""

from collections.abc import Iterator
from dataclasses import dataclass

from wireproof import Report, View
from wireproof_plugins.builtin.surface.changes import CLASSES, line
from wireproof_plugins.builtin.surface.comparison import Comparison
from wireproof_plugins.builtin.surface.servers import Server, Surface
from wireproof_plugins.builtin.surface.wording import cut
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.command.text_report import TextPage, paragraphs

_TOOLS_SHOWN = 10
_PAINTED_AS = {"breaking": "FAIL", "notable": "WARN", "info": "INFO"}


@dataclass(frozen=True)
class SurfaceText:
    surface: Surface
    comparison: Comparison | None
    drift_counts: bool

    def __call__(self, report: Report, view: View) -> str:
        page = TextPage(view)
        sections = [
            [line("recorded", _contents(server, view)) for server in self.surface.servers],
            *(page.block([found]) for found in report.findings if found.gate is None),
            *(self._changes(self.comparison, page) if self.comparison else ()),
        ]
        return paragraphs(*sections)

    def _changes(self, comparison: Comparison, page: TextPage) -> Iterator[list[str]]:
        yield [line("note", note) for note in comparison.notes]
        for severity in CLASSES:
            if changes := [change for change in comparison.changes if change.severity == severity]:
                heading = page.paint(counted(len(changes), f"{severity} change"), _PAINTED_AS[severity])
                yield [heading, *(line("drift", change.text) for change in changes)]
        if not comparison.changes:
            yield ["no change"]
        elif not self.drift_counts:
            yield [line("note", "add --fail-on drift to make breaking and notable changes fail the run")]


def _contents(server: Server, view: View) -> str:
    counts = [counted(len(items), kind) for kind, items in server.lists.items() if items or kind == "tool"]
    if names := [cut(tool["name"]) for tool in server.tools]:
        counts[0] += f" ({some_of(names, None if view.verbose else _TOOLS_SHOWN)})"
    who = f"server {cut(server.name)} {cut(server.version or '')}".strip()
    return f"{who}: " * bool(server.name) + ", ".join(counts)
