"""Refuses to merge shards that differ in their contracts, packs or levels, or in the API's origins."""

from collections.abc import Iterator, Sequence

from wireproof import InputError
from wireproof_plugins.builtin.merge.shards import Shard
from wireproof_plugins.lib.command.levels import Levels


def require_agreement(shards: Sequence[Shard]) -> None:
    """Raise `InputError` if two shards differ in anything that both of them state."""
    first: dict[tuple[str, ...], tuple[object, Shard]] = {}
    for shard in shards:
        for question, answer in _statements(shard):
            expected, other = first.setdefault(question, (answer, shard))
            if answer != expected:
                raise InputError(f"{other.file} and {shard.file} cannot be merged: {question[0]}")
    for api in shards[0].coverage.by_api:
        _require_same_origins(shards, api)


def _statements(shard: Shard) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield each key and value on which shards must agree. A key begins with the error's message."""
    yield ("they were checked by different packs",), sorted(shard.report.packs)
    yield ("they are about different APIs",), sorted(shard.coverage.by_api)
    for pack, version in shard.report.pack_versions.items():
        yield (f"they have different versions of the pack {pack}",), version
    for pack, checksum in shard.run.packs.items():
        yield (f"the pack {pack} had different rules or params",), checksum
    if shard.run.packs:
        yield ("their configs give different levels under 'rules'",), shard.run.levels
    for api, coverage in shard.coverage.by_api.items():
        differs = "they were checked against different contracts" + (api and f" for {api}")
        if not api:
            yield (differs, "has one"), coverage.contract is not None
        if (of_contract := shard.provenance_of(api).contract) is not None:
            yield (differs, "checksum"), of_contract
        if contract := coverage.contract:
            rows = {row.operation: row for row in contract.by_operation}
            yield (differs, "operations"), {*rows, *contract.operations.never_exercised}
            for operation, row in rows.items():
                yield (differs, "declares", operation), (set(row.statuses), set(row.parameters))


def _require_same_origins(shards: Sequence[Shard], api: str) -> None:
    """Where a contract names no host, each run works out the API's origins from its own calls."""
    proven, presumed, doubted = dict[str, Shard](), dict[str, Shard](), dict[str, Shard]()
    for shard in shards:
        own, contract = shard.provenance_of(api), shard.coverage.by_api[api].contract
        for origin in contract.origins if contract else ():
            (presumed if origin in own.presumed_origins else proven)[origin] = shard
        doubted |= dict.fromkeys(own.doubted_origins, shard)
    advice = "; name the API's servers for every run, with --server or 'servers' in the config"
    if origin := min(doubted.keys() & (proven | presumed).keys(), default=""):
        raise InputError(
            f"{doubted[origin].file} left calls to {origin} unchecked, and "
            f"{(presumed | proven)[origin].file} shows that they are the API's{advice}"
        )
    if proven and (origin := min(presumed.keys() - proven.keys(), default="")):
        raise InputError(
            f"{presumed[origin].file} took {origin} for the API, and "
            f"{proven[min(proven)].file} shows that it is at {min(proven)}{advice}"
        )


def require_same_levels(shards: Sequence[Shard], levels: Levels) -> None:
    """Raise `InputError` if this config gives a level that can no longer be applied to a shard."""
    conditional = levels.conditions("")
    for shard in shards:
        judged = {outcome.rule for outcome in shard.report.outcomes}
        for rule, checksum in levels.checksums.items():
            if shard.run.levels.get(rule, checksum) != checksum:
                raise InputError(
                    f"{shard.file}: its config gave {rule} another level; use the same config here"
                )
            if rule in conditional and rule in judged and rule not in shard.run.levels:
                raise InputError(
                    f"{shard.file}: the 'when' of {rule} needs the traffic, so give that run this config"
                )
