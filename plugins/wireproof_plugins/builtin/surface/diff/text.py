"""The text that `wireproof diff` prints."""

from wireproof import View
from wireproof_plugins.builtin.surface.changes import line
from wireproof_plugins.builtin.surface.diff.files import Compared
from wireproof_plugins.builtin.surface.review import change_sections, text_sections
from wireproof_plugins.lib.command.text_page import paragraphs


def render(compared: Compared, view: View, *, show_text: bool) -> str:
    diff, likeness, surfaces = compared
    findings = [
        *(line("regression", regression["text"]) for regression in diff.regressions),
        *(line("improved", text) for text in diff.improvements),
        *(line("note", text) for text in diff.notes),
    ]
    if show_text and not surfaces:
        findings.append(line("note", "--show-text needs two tool lists, or files of `wireproof surface`"))
    texts = text_sections(*surfaces) if show_text and surfaces else ()
    shown = paragraphs(findings, *texts, *change_sections(diff.drift, likeness, view))
    return shown if shown.strip() else "no change\n"
