"""The text report of `wireproof surface`: what was recorded, then what changed, class by class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wireproof import Report, View
from wireproof_plugins.builtin.surface.changes import line
from wireproof_plugins.builtin.surface.comparison import Comparison
from wireproof_plugins.builtin.surface.review import change_sections
from wireproof_plugins.builtin.surface.servers import Server, Surface
from wireproof_plugins.builtin.surface.wording import cut
from wireproof_plugins.lib.base.text import counted, some_of
from wireproof_plugins.lib.command.gate.baseline import DRIFT
from wireproof_plugins.lib.command.text_page import TextPage, paragraphs

_TOOLS_SHOWN = 10


@dataclass(frozen=True)
class SurfaceText:
    surface: Surface
    comparison: Comparison | None
    drift_counts: bool
    texts: Sequence[list[str]] = ()

    def __call__(self, report: Report, view: View) -> str:
        page = TextPage(view)
        sections = [
            [line("recorded", _contents(server, view)) for server in self.surface.servers],
            *(page.block([found]) for found in report.findings if found.gate != DRIFT),
            *self.texts,
            *(self._changes(self.comparison, view) if self.comparison else ()),
        ]
        return paragraphs(*sections)

    def _changes(self, comparison: Comparison, view: View) -> Iterator[list[str]]:
        yield [line("note", note) for note in comparison.notes]
        yield from change_sections(comparison.changes, comparison.likeness, view)
        if not comparison.changes:
            yield ["no change"]
        elif not self.drift_counts:
            yield [line("note", "add --fail-on drift to make breaking and notable changes fail the run")]


def _contents(server: Server, view: View) -> str:
    counts = [counted(len(items), kind) for kind, items in server.lists.items() if items or kind == "tool"]
    if names := [cut(tool["name"]) for tool in server.tools]:
        counts[0] += f" ({some_of(names, None if view.verbose else _TOOLS_SHOWN)})"
    who = f"server {cut(server.name)} {cut(server.version or '')}".strip()
    return f"{who}: {', '.join(counts)}" if server.name else ", ".join(counts)
