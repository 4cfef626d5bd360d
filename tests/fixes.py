"""Contracts fixed from entries, in process."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from builders import ENGINE, har
from wireproof_plugins.builtin.fix.run import fix


def fixed(document, *entries, allow="", engine=ENGINE, **options):
    with TemporaryDirectory() as folder:
        contract, traffic = Path(folder, "openapi.json"), Path(folder, "traffic.har")
        contract.write_text(json.dumps(document, indent=2))
        traffic.write_text(json.dumps(har(*entries)))
        return fix(engine, contract, [traffic], kinds=allow.split(), jobs=1, **options)


def value(result):
    return result.draft.value(result.contract)


def left(result):
    """Each cause that was left: its rule, and the kinds that would take it or else the reason."""
    return [(each.cause.example.rule, ",".join(each.needs) or each.reason) for each in result.left]
