"""Pairs each configured contract with the version that it had at a git revision, for `--base`.

The config at that revision says which APIs there were, and where their contracts and overlays stood.
"""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from wireproof import InputError, parse_document
from wireproof_plugins.lib.command.config import Config, as_list
from wireproof_plugins.lib.openapi.overlays import Overlaid, Overlay
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.api import Api, apis_of

_NO_OPERATIONS = json.dumps({"openapi": "3.1.0", "paths": {}}).encode()


class ContractVersions(NamedTuple):
    """An API's contract then and now. Where it did not exist, it is one with no operations."""

    name: str
    old: ContractSource
    new: ContractSource
    servers: Sequence[str] = ()

    @property
    def is_new(self) -> bool:
        return self.old.read is _read_nothing

    @property
    def old_api(self) -> Api:
        return Api.of_source(self.old, self.servers, self.name)


def versions_since(config: Config, revision: str, servers: Sequence[str] = ()) -> list[ContractVersions]:
    """Return every API that the config has, or had at a git revision."""
    if not (apis := apis_of(config.named_apis() or _lone_contract(config), servers)):
        raise InputError("--base compares the contracts of wireproof.yaml, so set 'contract' or 'apis' there")
    return list(_paired(apis, config, revision))


def _lone_contract(config: Config) -> str | None:
    overlays = config.overlays_of(config.contract) if config.contract else ()
    return Overlaid(config.contract, overlays) if overlays else config.contract


def _paired(apis: Sequence[Api], config: Config, revision: str) -> Iterator[ContractVersions]:
    """Pair each API with its past: by its name, or else by its file, so that either may change."""
    past = _past_apis(config, revision)
    kept = {api.name: past.pop(api.name) for api in apis if api.name in past}
    for api in apis:
        at_its_file = ContractSource.at(revision, api.contract)
        renamed = (name for name, (source, _) in past.items() if source.name == at_its_file.name)
        if api.name in kept:
            old, _ = kept[api.name]
        elif (name := next(renamed, None)) is not None:
            old, _ = past.pop(name)
        else:
            old = at_its_file
        # Beside APIs that are gone, a lone contract needs a name too.
        name = api.name or (Path(api.contract).stem if any(past) else "")
        new = ContractSource.of(api.contract)
        yield ContractVersions(name, old if old.exists() else _emptied(old), new, api.servers)
    for name, (old, servers) in past.items():
        if old.exists():
            yield ContractVersions(name or old.name, old, _emptied(old), servers)


def _past_apis(config: Config, revision: str) -> dict[str, tuple[ContractSource, list[str]]]:
    """Return the contract and servers of each API that the config had. A lone contract's name is ""."""
    assert config.file
    if not (source := ContractSource.at(revision, config.file)).exists():
        return {}
    folder, shown = config.file.parent, source.prefix + source.name
    document = parse_document(source.text(), shown)
    try:
        inputs = (document or {}) | (own := (document or {}).get("commands", {}).get("breaking", {}))
        sections = ({} if "contract" in own else inputs.get("apis")) or {"": inputs}
        return {
            name: (_past_contract(revision, folder, section), as_list(section.get("servers", ())))
            for name, section in sections.items()
            if "contract" in section
        }
    except (AttributeError, TypeError):
        raise InputError(f"{shown}: not a config, so it does not say which APIs there were") from None


def _past_contract(revision: str, folder: Path, section: dict[str, Any]) -> ContractSource:
    contract = Overlaid(os.path.normpath(folder / section["contract"]))
    for name in as_list(section.get("overlays", ())):
        overlay = ContractSource.at(revision, folder / name)
        contract.overlays.append(Overlay.parse(overlay.text(), overlay.prefix + overlay.name))
    return ContractSource.at(revision, contract if contract.overlays else str(contract))


def _emptied(source: ContractSource) -> ContractSource:
    return replace(source, name=str(source.name), read=_read_nothing)


def _read_nothing(_file: Path) -> bytes:
    return _NO_OPERATIONS
