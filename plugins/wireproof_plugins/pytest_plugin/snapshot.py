"""Compares an app's contract with its committed copy, as `breaking` does, or writes that copy."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wireproof import Engine, Evidence, InputError, Report, load_document
from wireproof_plugins.lib.base.json_values import as_object
from wireproof_plugins.lib.base.storage import FileKind, check_output, holds_something, rewrite_files
from wireproof_plugins.lib.base.yaml_text import dump_yaml
from wireproof_plugins.lib.openapi.sources import ContractSource

UPDATE_FLAG = "--wireproof-update-snapshot"
CHANGES = "contract-change"
"""The name of both the pack and the pipeline that `breaking` offers through the hooks."""
_LABELS = "info", "servers", "basePath"
"""The fields that tell apart two apps with the same paths, such as two versions of an API."""


def stable_json(document: Any) -> str:
    """Return the same text for the same contract, in whatever order a framework built it."""
    return json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The committed copy of a contract, as it was when the run began."""

    file: Path
    is_updating: bool
    document: Any
    """It is `None` if the file has yet to be written."""

    @classmethod
    def open(cls, file: Path, *, is_updating: bool) -> "Snapshot":
        """Read the file, so that a mistake shows before any test runs."""
        if is_updating:
            check_output(file, FileKind.CONTRACT, UPDATE_FLAG)
        if holds_something(file):
            document = load_document(file)
            if not (isinstance(document, dict) and document.keys() & {"openapi", "swagger"}):
                raise InputError(f"{file} is not a contract; name another snapshot, or remove the file")
            return cls(file, is_updating, document)
        if not is_updating:
            raise InputError(f"{file}: there is no snapshot yet; add {UPDATE_FLAG} to write it")
        return cls(file, is_updating, None)

    def review(
        self,
        engine: Engine,
        source: ContractSource,
        generated: Any,
        callers: Mapping[str, Sequence[Evidence]],
    ) -> tuple[Report | None, str]:
        """Judge each change since the copy was written. Return any report, and a note for the user.

        The calls in `callers` become the evidence of changes to their operations, and never soften one.
        """
        if self.document == generated:
            return None, f"{self.file} is up to date"
        sample = {"old": ContractSource(str(self.file), Path.cwd()), "new": source, "callers": callers}
        changes = engine.pipelines[CHANGES](engine, engine.rulebook([CHANGES]), sample)
        if changes.failures:
            return changes, f"the app breaks clients of {self.file}. If you intend that, add {UPDATE_FLAG}"
        return changes, f"{self.file} is behind the app's contract; add {UPDATE_FLAG} to update it"

    def write(self, document: Any) -> None:
        if self.file.suffix.lower() in (".yaml", ".yml"):
            text = dump_yaml(document, sort_keys=True)
        else:
            text = stable_json(document)
        rewrite_files({self.file: text.encode()})


def pair_up(
    snapshots: Sequence[Snapshot], apps: Mapping[str, Any], *, is_whole_suite: bool
) -> dict[str, Snapshot]:
    """Give each snapshot the app that it is a copy of. `apps` are contracts by key, the likeliest first.

    Only a whole suite shows that an app has lost most of its paths. Part of one may have called another app.
    """
    pairs: dict[str, Snapshot] = {}
    choices = [(key, snapshot) for snapshot in snapshots for key in apps]
    choices.sort(key=lambda choice: _likeness(choice[1].document, apps[choice[0]]), reverse=True)
    for allows_variants in (False, True) if is_whole_suite else (False,):
        for key, snapshot in choices:
            if key in pairs or snapshot in pairs.values():
                continue
            is_current, is_alike, *_ = _likeness(snapshot.document, apps[key])
            is_new = allows_variants or not any(is_variant(apps[key], apps[paired]) for paired in pairs)
            if is_current or (is_new and (is_alike or is_whole_suite or snapshot.document is None)):
                pairs[key] = snapshot
    return {key: pairs[key] for snapshot in snapshots for key in pairs if pairs[key] is snapshot}


def _likeness(copy: Any, generated: Any) -> tuple[int, ...]:
    """Return a key by which the contract that a copy was made from sorts last."""
    paths = _section(copy, "paths")
    shared = len(paths.keys() & _section(generated, "paths").keys())
    if not shared:
        return copy == generated, False
    same_labels = sum(copy.get(name) == generated.get(name) for name in _LABELS)
    parts = _parts(generated)
    same_parts = sum(parts.get(place) == part for place, part in _parts(copy).items())
    return copy == generated, shared * 2 >= len(paths), same_labels, shared, same_parts


def is_variant(other: Any, paired: Any) -> bool:
    """True if both contracts are of one app, and `other` only lacks some routes or only adds some."""
    return is_within(other, paired) or (
        bool(paired.get("paths")) and _has_labels_of(other, paired) and _is_part(paired, other)
    )


def is_within(other: Any, paired: Any) -> bool:
    """True if both contracts are of one app, and `other` has nothing that `paired` lacks."""
    return _has_labels_of(other, paired) and _is_part(other, paired)


def _has_labels_of(other: Any, paired: Any) -> bool:
    """A mounted app has no `servers` when a test calls it directly, so a missing label passes."""
    return all(other[name] == paired.get(name) for name in _LABELS if name in other)


def _is_part(inner: Any, outer: Any) -> bool:
    return _parts(inner).items() <= _parts(outer).items()


def _parts(document: Any) -> dict[tuple[str, ...], Any]:
    parts: dict[tuple[str, ...], Any] = (
        {("security",): document["security"]} if "security" in document else {}
    )
    for name in "paths", "webhooks", "components", "definitions":
        section = _section(document, name)
        for group in section:
            parts |= {(name, group, key): value for key, value in _section(section, group).items()}
    return parts


def _section(document: Any, name: str) -> dict[str, Any]:
    return as_object(as_object(document).get(name))
