"""Writes the text report of a surface: what it offers, then what changed, class by class."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wireproof import Report, View
from wireproof_plugins.builtin.surface.comparison import (
    CLASSES,
    Change,
    SurfaceComparison,
    paired_names,
    safe_line,
)
from wireproof_plugins.builtin.surface.servers import McpServer, Surface, by_name
from wireproof_plugins.builtin.surface.texts import Text, offer_label, offers, server_label, shorten, texts_in
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.baseline import DRIFT
from wireproof_plugins.lib.command.text_report import TextPage, paragraphs

_PAINTED_AS = {"breaking": "FAIL", "notable": "WARN", "info": "INFO"}
_FEWEST_IN_A_GROUP, _NAMES_SHOWN = 4, 8
_TEXT_KEYS = "description", "title", "instructions", "default"

_TOOLS_SHOWN = 10


@dataclass(frozen=True)
class SurfaceText:
    surface: Surface
    comparison: SurfaceComparison | None
    drift_counts: bool
    texts: Sequence[list[str]] = ()

    def __call__(self, report: Report, view: View) -> str:
        page = TextPage(view)
        sections = [
            [_contents(server, view) for server in self.surface.servers],
            *(page.block([found]) for found in report.findings if found.gate != DRIFT),
            *self.texts,
            *(self._changes(self.comparison, view) if self.comparison else ()),
        ]
        return paragraphs(*sections)

    def _changes(self, comparison: SurfaceComparison, view: View) -> Iterator[list[str]]:
        yield [safe_line("note", note) for note in comparison.notes]
        yield from change_sections(comparison.changes, comparison.similarity, view)
        if not comparison.changes:
            yield ["no change"]
        elif not self.drift_counts:
            yield [safe_line("note", "add --fail-on drift to make breaking and notable changes fail the run")]


def _contents(server: McpServer, view: View) -> str:
    counts = [counted(len(items), kind) for kind, items in server.lists.items() if items or kind == "tool"]
    if names := [shorten(tool["name"]) for tool in server.tools]:
        counts[0] += f" ({some_of(names, None if view.verbose else _TOOLS_SHOWN)})"
    version = f"(version {shorten(server.version)})" if server.version else ""
    who = f"{shorten(server.name)} {version}" if server.name else ""
    return visible(" ".join(f"The server {who} offers {', '.join(counts)}".split()))


def change_sections(
    changes: Sequence[Change], similarity: Mapping[Change, str], view: View
) -> Iterator[list[str]]:
    """Yield a section for each class of change. Similar changes share a line, unless the view is verbose."""
    has_groups = False
    for severity in CLASSES:
        groups: dict[object, list[Change]] = {}
        for change in (change for change in changes if change.severity == severity):
            groups.setdefault(change if view.verbose else (change.server, similarity[change]), []).append(
                change
            )
        if total := sum(map(len, groups.values())):
            lines = [TextPage(view).paint(counted(total, f"{severity} change"), _PAINTED_AS[severity])]
            for group in groups.values():
                is_many = len(group) >= _FEWEST_IN_A_GROUP
                texts = (
                    [_summarise(group, similarity[group[0]])]
                    if is_many
                    else [member.text for member in group]
                )
                lines += [safe_line("drift", text) for text in texts]
                has_groups |= is_many
            yield lines
    if has_groups:
        yield [safe_line("note", "similar changes share a line; --verbose lists each")]


def _summarise(group: list[Change], what: str) -> str:
    names = dict.fromkeys(change.tool or change.prompt or change.resource or "" for change in group)
    where = f"server {group[0].server}: " if group[0].server else ""
    return f"{where}{what}, {len(group):,} times: {some_of(list(names), _NAMES_SHOWN)}"


def text_sections(before: Surface | None, after: Surface) -> Iterator[list[str]]:
    """Yield the new and changed text of each offer, quoted, with invisible characters escaped."""
    earlier = by_name((server.name, server) for server in before.servers) if before else {}
    was_named = {now: was for was, now in paired_names(before, after).items()} if before else {}
    for name, server in by_name((server.name, server) for server in after.servers).items():
        old = offers(earlier[was_named[name]]) if name in was_named else {}
        old = {(kind, server.name if kind == "server" else key): item for (kind, key), item in old.items()}
        for offer, item in offers(server).items():
            was, now = _readable_texts(old.get(offer)), _readable_texts(item)
            changed = [("-", text) for text in was if text not in now]
            changed += [("+", text) for text in now if text not in was]
            if changed:
                changed.sort(key=lambda pair: pair[1][:2])
                label = " ".join(offer_label(server_label(name), *offer).split()) or "the server"
                key = " (- before, + now)" if was else ""
                yield [
                    visible(f"What a model reads about {label}{key}:"),
                    *(_quoted(*pair) for pair in changed),
                ]


def _readable_texts(item: object) -> dict[Text, None]:
    return dict.fromkeys(
        text for text in texts_in(item) if text.text and (text.key in _TEXT_KEYS or text.is_prose)
    )


def _quoted(sign: str, text: Text) -> str:
    where = " ".join(filter(None, (text.path, text.key)))
    return visible(f"  {sign} {where}: {json.dumps(text.text, ensure_ascii=False)}")
