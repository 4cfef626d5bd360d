"""What the whole capture settles about a contract: which origins are its own, and what was never seen."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Capped, Ledger, MayPrint, Sightings, printed
from wireproof_plugins.lib.base.option_error import OptionError
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.matching.coverage import ContractCoverage
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.matching.notes import UNMATCHED_KEPT, TrafficNotes
from wireproof_plugins.lib.matching.subjects import DeclaredStatus
from wireproof_plugins.lib.matching.usage import contract_coverage, times_seen
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.traffic.subjects import Gap

_GAPS_LISTED, _ORIGINS_LISTED, _SERVERS_SUGGESTED = 1_000, 100, 3


class ContractConclusion(NamedTuple):
    coverage: ContractCoverage
    statuses: list[DeclaredStatus]
    gaps: list[Gap]
    capped: list[str]
    unjudged: list[str]
    """The others of `capped` only shorten a list in the coverage."""


def conclude_contract(
    notes: TrafficNotes, ledger: Ledger, matcher: Matcher, may_print: MayPrint
) -> ContractConclusion:
    unknown_urls, is_cut = notes.pending.settle(notes, ledger.tally()) if notes.pending else ([], False)
    origins = [origin for origin, _ in notes.api_origins.items()]
    if not (origins or notes.usage) and notes.ignored["other_origin"]:
        raise _nothing_matched(notes, matcher.router)
    calls, may_lack_origins = _admit_strays(notes, origins, ledger)
    unmatched = Counter[str]()
    for call, seen in calls.items():
        unmatched[printed(call, may_print)] += seen.count
    unjudged = [
        what for what, is_so in (("origins", may_lack_origins), ("URLs of callbacks", is_cut)) if is_so
    ]
    capped = [*unjudged, "undeclared paths"] if calls.overflowed else unjudged.copy()
    others = _other_origins(notes, origins, matcher.router)
    operations = [each for each in matcher.contract.operations if each.unread is None]
    statuses = [
        DeclaredStatus(status, count, operation=each.name, site=each.promises.responses[status].listed_at)
        for each in operations
        if (usage := notes.usage.get(each.name)) and usage.statuses
        for status, count in times_seen(each, usage).items()
    ]
    gaps = [
        Gap(f"a readable {each.name} in the contract", each.unread.reason, site=each.node.site)
        for each in matcher.contract.operations
        if each.unread is not None
    ]
    coverage = replace(
        contract_coverage(operations, notes.usage, origins, dict(sorted(unmatched.items()))),
        other_origins=others,
        suggested_servers=_suggested_servers(notes, origins, matcher.router),
    )
    return ContractConclusion(coverage, statuses, (gaps + unknown_urls)[:_GAPS_LISTED], capped, unjudged)


def _admit_strays(
    notes: TrafficNotes, origins: list[str], ledger: Ledger
) -> tuple[Capped[str, Sightings], bool]:
    """Counts the unmatched exchanges of the API's own origins. Gives them, and whether some may be lost."""
    calls: Capped[str, Sightings] = Capped(UNMATCHED_KEPT)
    kept = dict(notes.strays.items())
    for strays in filter(None, map(kept.get, origins)):
        notes.ignored["other_origin"] -= strays.count
        ledger.tally().merge(strays.tally)
        notes.excused += strays.excused
        notes.listeners.merge(strays.listeners)
        calls.merge(strays.calls)
    may_be_lost = notes.strays.overflowed and max(origins, default="") > max(kept)
    return calls, may_be_lost or (notes.api_origins.overflowed and bool(kept))


def _other_origins(notes: TrafficNotes, origins: list[str], router: Router) -> dict[str, int]:
    """The busiest that are not the API's. Counts what its own origins had outside the base path apart."""
    named = [server for server in router.servers if server.is_certain]

    def is_own(origin: str) -> bool:
        return origin in origins or any(server.serves(origin) for server in named)

    outside = sum(seen.count for origin, seen in notes.unserved.items() if is_own(origin))
    notes.ignored.update(outside_base_path=outside, other_origin=-outside)
    others = [
        (origin, count) for origin, count in _busiest(notes.other_origins) if origin and not is_own(origin)
    ]
    return {origin.removeprefix("//"): count for origin, count in others[:_ORIGINS_LISTED]}


def _suggested_servers(notes: TrafficNotes, origins: list[str], router: Router) -> list[str]:
    """Named servers replace the contract's, so those that the run judged are named too."""
    if not (possible := [url for url, _ in _busiest(notes.possible_servers)[:_SERVERS_SUGGESTED]]):
        return []
    judged = (
        origin.removeprefix("//") + server.base_path
        for origin in filter(None, origins)
        for server in router.servers
        if server.serves(origin)
    )
    return list(dict.fromkeys([*possible, *judged]))


def _busiest(counts: Capped[str, Sightings]) -> list[tuple[str, int]]:
    return sorted(((name, seen.count) for name, seen in counts.items()), key=lambda pair: -pair[1])


def _nothing_matched(notes: TrafficNotes, router: Router) -> OptionError:
    busiest = _busiest(notes.other_origins)
    seen = [origin.removeprefix("//") for origin, _ in busiest if origin]
    servers = sorted(map(str, router.servers))
    problem = f"no exchange calls an operation under the API's servers ({some_of(servers, 3)})"
    if not seen:
        return OptionError(f"{problem}; name the base path with ", "--server", "servers")
    # Either the host differs from the contract's, or it is the same and the base path differs.
    elsewhere = (server for server in router.servers if not server.serves(busiest[0][0]))
    base = next((server.base_path for server in elsewhere), "")
    advice = f"{problem}; the traffic went to {some_of(seen, 5)}; try "
    return OptionError(advice, "--server", "servers", f" {seen[0]}{base}")
