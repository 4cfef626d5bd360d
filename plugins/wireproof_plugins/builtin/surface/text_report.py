"""The text report of `wireproof surface`: what was recorded, then what changed, class by class."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wireproof import Report, View
from wireproof_plugins.builtin.surface.comparison import CLASSES, Change, Comparison, line, paired_names
from wireproof_plugins.builtin.surface.servers import Server, Surface, by_name
from wireproof_plugins.builtin.surface.texts import Text, cut, offer_place, offers, server_place, texts_in
from wireproof_plugins.lib.base.text import counted, some_of, visible
from wireproof_plugins.lib.command.baseline import DRIFT
from wireproof_plugins.lib.command.text_report import TextPage, paragraphs

_PAINTED_AS = {"breaking": "FAIL", "notable": "WARN", "info": "INFO"}
_FEWEST_IN_A_GROUP, _NAMES_SHOWN = 4, 8
_READ = "description", "title", "instructions", "default"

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


def change_sections(
    changes: Sequence[Change], likeness: Mapping[Change, str], view: View
) -> Iterator[list[str]]:
    has_groups = False
    for severity in CLASSES:
        groups: dict[object, list[Change]] = {}
        for change in (change for change in changes if change.severity == severity):
            groups.setdefault(change if view.verbose else (change.server, likeness[change]), []).append(
                change
            )
        if total := sum(map(len, groups.values())):
            lines = [TextPage(view).paint(counted(total, f"{severity} change"), _PAINTED_AS[severity])]
            for group in groups.values():
                is_many = len(group) >= _FEWEST_IN_A_GROUP
                texts = [_summed_up(group, likeness[group[0]])] if is_many else [each.text for each in group]
                lines += [line("drift", text) for text in texts]
                has_groups |= is_many
            yield lines
    if has_groups:
        yield [line("note", "like changes share a line; --verbose lists each")]


def _summed_up(group: list[Change], what: str) -> str:
    names = dict.fromkeys(each.tool or each.prompt or each.resource or "" for each in group)
    where = f"server {group[0].server}: " if group[0].server else ""
    return f"{where}{what}, {len(group):,} times: {some_of(list(names), _NAMES_SHOWN)}"


def text_sections(before: Surface | None, after: Surface) -> Iterator[list[str]]:
    """The text of each offer that is new or changed. It is quoted, and all that is invisible is spelt out."""
    earlier = by_name((server.name, server) for server in before.servers) if before else {}
    was_named = {now: was for was, now in paired_names(before, after).items()} if before else {}
    for name, server in by_name((server.name, server) for server in after.servers).items():
        old = offers(earlier[was_named[name]]) if name in was_named else {}
        old = {(kind, server.name if kind == "server" else key): item for (kind, key), item in old.items()}
        for offer, item in offers(server).items():
            was, now = _read(old.get(offer)), _read(item)
            changed = [("-", each) for each in was if each not in now]
            changed += [("+", each) for each in now if each not in was]
            if changed:
                changed.sort(key=lambda pair: pair[1][:2])
                yield [
                    line("text", offer_place(server_place(name), *offer)),
                    *(_quoted(*pair) for pair in changed),
                ]


def _read(item: object) -> dict[Text, None]:
    return dict.fromkeys(
        each for each in texts_in(item) if each.text and (each.key in _READ or each.is_prose)
    )


def _quoted(sign: str, text: Text) -> str:
    where = " ".join(filter(None, (text.path, text.key)))
    return visible(f"  {sign} {where}: {json.dumps(text.text, ensure_ascii=False)}")
