"""Divides a `fix` of several APIs into one for each, since every contract is edited by itself."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from wireproof import InputError, nearest
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs


def one_at_a_time(inputs: Inputs, ids: Collection[str]) -> list[tuple[Inputs, Collection[str]]]:
    """Return the inputs and the `--id` values for each API that has something to settle."""
    if inputs.api:
        return [(inputs, ids)]
    if not all(Path(name).is_file() or Path(name).is_dir() for name in inputs.traffic):
        raise InputError("a pipe can be read for only one API: name the API, or save the traffic as a file")
    findings = [found for found in run(inputs).report.findings if found.api and not found.measures_coverage]
    api_of = {name: found.api for found in findings for name in (found.id, found.cause)}
    for name in ids:
        if name not in api_of:
            raise InputError(f"no finding or cause has the id '{name}'{nearest(name, api_of)}")
    return [
        (
            replace(inputs, apis=[replace(api, is_judged=api.name == chosen) for api in inputs.apis]),
            [name for name in ids if api_of[name] == chosen],
        )
        for chosen in sorted({api_of[name] for name in ids or api_of})
    ]
