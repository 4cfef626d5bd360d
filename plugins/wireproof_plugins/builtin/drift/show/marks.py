"""Works out which part of an exchange a finding is about, so that `show` can mark it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from wireproof import Outcome
from wireproof_plugins.lib.base.json_values import json_type, steps_of
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.schema.children import children
from wireproof_plugins.lib.schema.outline import Outline

Side = Literal["request", "response"]
Path = tuple[str | int, ...]


class FindingMark(NamedTuple):
    """A finding, and the part of the request or response that it is about."""

    side: Side
    part: str
    """This is `start` for the first line, or else `path`, `query`, `header` or `body`."""
    name: str
    found: Outcome

    @property
    def note(self) -> str:
        return f"{self.found.rule}: expected {self.found.expected}"

    @property
    def is_about_absence(self) -> bool:
        return self.found.facts.get("sent") is False or item_of(self.found).get("found") == "absent"


def mark_of(found: Outcome, subject_kind: str) -> FindingMark | None:
    """Locate a finding by its subject's kind and facts. Return `None` if they do not say where it is."""
    facts = found.facts
    side: Side = "response" if subject_kind.startswith("response") else "request"
    name, location = str(facts.get("name", "")), facts.get("location")
    match subject_kind:
        case "request" if isinstance(key := facts.get("key"), dict):
            return FindingMark(side, "query", key.get("name", ""), found)
        case "request" | "response":
            return FindingMark(side, "start", "", found)
        case "parameter" | "request_value" if location == "cookie":
            return FindingMark(side, "header", "cookie", found)
        case "parameter" | "request_value" if location:
            return FindingMark(side, location, name.lower() if location == "header" else name, found)
        case "response_header":
            return FindingMark(side, "header", name.lower(), found)
        case "request_body" | "response_body":
            is_mislabelled = facts.get("sent") and facts.get("matched_type", "") is None
            return FindingMark(side, *(("header", "content-type") if is_mislabelled else ("body", "")), found)
    return None


class _BodyLocation(NamedTuple):
    path: Path
    value: Any
    outline: Outline | None


def offending_paths(found: Outcome, value: Any, outline: Outline | None) -> list[Path]:
    """Return the paths in a body to which a finding's pointer leads.

    Where the pointer has a `*`, only the values that break the schema are kept.
    """
    item = item_of(found)
    steps, places = steps_of(item.get("pointer", "")), [_BodyLocation((), value, outline)]
    missing = steps.pop() if steps and item.get("found") == "absent" else None
    for step in steps:
        places = [inner for place in places for inner in _follow_step(place, step)]
    if missing is not None:
        places = [place for place in places if isinstance(place.value, dict) and missing not in place.value]
    elif "keyword" in item and item.get("found"):
        places = [place for place in places if json_type(place.value) == item["found"]]
    # An outline accepts what any alternative does, so it may refuse nothing.
    offending = [place for place in places if "keyword" in item and _is_refused(place)] or places
    return [place.path if missing is None else (*place.path, missing) for place in offending]


def _follow_step(place: _BodyLocation, step: str) -> Iterator[_BodyLocation]:
    """Yield the children that a pointer's step names.

    A failing value may fit no branch of a union, so the schemas of every branch count.
    """
    path, value, outline = place
    for child in children(outline.members if outline else [], value, lambda *_: True):
        if step == str(child.key) or (step == "*" and not child.listed):
            inner = outline and outline.outlines.of(*(child.listed or child.unlisted))
            yield _BodyLocation((*path, child.key), child.value, inner)


def _is_refused(place: _BodyLocation) -> bool:
    with suppress(ValueError):  # half a surrogate pair, or a number too large to judge
        return bool(place.outline and not place.outline.accepts(place.value))
    return False
