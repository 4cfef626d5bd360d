"""Contracts fixed from entries, in process."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from builders import ENGINE, har
from wireproof_plugins.builtin.fix.loop import fix
from wireproof_plugins.lib.run.setup import Inputs


def fixed(document, *entries, allow="", engine=ENGINE, **options):
    chosen = {name: options.pop(name) for name in ("servers", "webhooks", "packs") if name in options}
    with TemporaryDirectory() as folder:
        contract, traffic = Path(folder, "openapi.json"), Path(folder, "traffic.har")
        contract.write_text(json.dumps(document, indent=2))
        traffic.write_text(json.dumps(har(*entries)))
        return fix(Inputs.of(engine, contract, [traffic], jobs=1, **chosen), kinds=allow.split(), **options)


def value(result):
    return result.draft.value(result.contract)


def left(result):
    """Each cause that was left: its rule, and the kinds that would take it or else the reason."""
    return [
        (unfixed.cause.example.rule, ",".join(unfixed.needs) or unfixed.reason) for unfixed in result.left
    ]
