"""What kind of thing a file holds, so that an output replaces only an earlier one of its kind."""

import re
from enum import StrEnum
from pathlib import Path

from wireproof import InputError, parse_document


class FileKind(StrEnum):
    """Each value is what a message calls such a file."""

    REPORT = "a report"
    BASELINE = "a baseline"
    SUITE = "a suite"
    PROJECT = "a project"
    CONTRACT = "a contract"
    OVERLAY = "an overlay"
    CAPTURE = "a HAR capture"
    RULE_REFERENCE = "a rule reference"
    SOURCE = "source code"
    PLUGIN_OUTPUT = "a plugin's output"
    """Nothing is known of its shape, so it is never recognised. `resembles` stands in."""


HEAD_BYTES = 64 << 10
_SOURCE_SUFFIXES = (".py", ".rules")
_BY_FORMAT = {
    **dict.fromkeys(("report", "analysis", "diff", "fix", "projects"), FileKind.REPORT),
    "baseline": FileKind.BASELINE,
    "suite": FileKind.SUITE,
    "project": FileKind.PROJECT,
}
_BY_KEY = {"openapi": FileKind.CONTRACT, "swagger": FileKind.CONTRACT, "overlay": FileKind.OVERLAY}
_REPORT_OPENINGS = (
    r"(PASS|FAIL|INDETERMINATE): [\d,]+ (failed|cases?)\b",  # text
    r"[\d,]+ fixed, [\d,]+ broken",  # replay --contract
    r"[\d,]+ exchanges?\b.* operations? exercised",  # analyze
    r"Postern [\d.]+ at ",
    r"recorded: .*\d (tool|prompt|resource)",  # surface
    r"(regression|improved|note): (.*\[[\w-]+-[0-9a-f]{12}\]|server |the client |--show-text )",  # diff
    r"no change\n|(\w+: .*\n+)*[\d,]+ \w+ changes?\ndrift: ",  # diff, of surfaces
    r"## wireproof: ",  # Markdown
    r"::\w+ title=wireproof",  # GitHub annotations
    r'<\?xml.*\s*<testsuites name="wireproof"',  # JUnit
    r'(?s:<!doctype html>.*<meta http-equiv="Content-Security-Policy".*<title>[^<]*wireproof)',
    r'(?s:\{.*"driver":\s*\{\s*"name":\s*"wireproof")',  # SARIF
)
_BY_OPENING = {
    "|".join(_REPORT_OPENINGS): FileKind.REPORT,
    r'\{\s*"log"\s*:\s*\{\s*"(version|creator|browser|pages|entries|comment)"': FileKind.CAPTURE,
    r"# .*\s+<!-- Generated from the rules ": FileKind.RULE_REFERENCE,
}


def kind_by_name(file: Path) -> FileKind | None:
    """It holds even for an empty file."""
    return FileKind.SOURCE if file.suffix in _SOURCE_SUFFIXES else None


def kind_by_opening(head: str) -> FileKind | None:
    """Enough for nearly all that wireproof writes, however large it is, and even if it was cut short."""
    if stated := re.match(r'\{\s*"format":\s*"([^"]*)"', head):
        return _kind_of_format(stated[1])
    return next((kind for opening, kind in _BY_OPENING.items() if re.match(opening, head)), None)


def kind_by_content(data: bytes) -> FileKind | None:
    """For JSON or YAML that a person or another tool laid out."""
    try:
        document = parse_document(data, "")
    except InputError:
        return None
    if not isinstance(document, dict):
        return None
    by_key = (kind for key, kind in _BY_KEY.items() if isinstance(document.get(key), str | float))
    return next(by_key, None) or _kind_of_format(str(document.get("format")))


def resembles(head: str, text: str) -> bool:
    """Whether a file of no known kind looks like an earlier run of the plugin that wrote `text`."""
    names_a_result = re.match(r".*\b(PASS|FAIL|WARN|INDETERMINATE|[A-Z]{2,}-\d{3})\b", head)
    return bool(names_a_result) or _first_word(head) == _first_word(text)


def _kind_of_format(name: str) -> FileKind | None:
    family = re.fullmatch(r"(?:wireproof|sealmark(?=\.diff))\.(\w+)/\d+", name)
    return _BY_FORMAT.get(family[1]) if family else None


def _first_word(text: str) -> list[str]:
    """With the punctuation before it. Numbers vary from run to run, and all XML has the same prolog."""
    return re.findall(r"\A\W*\w*", re.sub(r"<\?xml.*?>|\d", "", text[:HEAD_BYTES]))
