"""The hooks of the `wireproof` entry-point group.

Each returns a mapping from a name to a thing, or to a `"module:attribute"` string that is imported
only by a run that needs it.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pluggy

from wireproof.facts import Subject
from wireproof.report import Report, View
from wireproof.rulebook import Rulebook
from wireproof.tools import Tool


hookspec = pluggy.HookspecMarker("wireproof")
hookimpl = pluggy.HookimplMarker("wireproof")

Format: TypeAlias = Callable[[Report, View], str]
Pipeline: TypeAlias = Callable[["Engine", Rulebook, Any], Report]


class Hooks(Protocol):
    @hookspec
    def wireproof_packs(self) -> Mapping[str, Path]:
        """Pack folders, by the name in their manifests."""

    @hookspec
    def wireproof_subjects(self) -> Mapping[str, type[Subject] | str]:
        """Subject classes, by the kind that rules name after `on`."""

    @hookspec
    def wireproof_observers(self) -> Mapping[str, type[Any] | str]:
        """Classes that draw subjects from recorded traffic, by each kind that they give."""

    @hookspec
    def wireproof_readers(self) -> Mapping[str, type[Any] | str]:
        """Classes that read a format of recorded traffic."""

    @hookspec
    def wireproof_pipelines(self) -> Mapping[str, Pipeline | str]:
        """Functions that judge a pack's baseline document as a real run would."""

    @hookspec
    def wireproof_formats(self) -> Mapping[str, Format | str]:
        """Functions that render a report, by the name that `--format` takes."""

    @hookspec
    def wireproof_fixers(self) -> Mapping[str, Callable[[Any], Any] | str]:
        """Functions that propose an edit to settle a cause, by the id of its rule."""

    @hookspec
    def wireproof_commands(self) -> Mapping[str, Callable[..., Any] | str]:
        """Click commands. Their context object is the `Engine`."""

    @hookspec
    def wireproof_tools(self) -> Mapping[str, Tool | str]:
        """Agent tools, which every door serves alike."""
