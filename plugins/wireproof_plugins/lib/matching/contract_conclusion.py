"""What the whole capture settles about a contract: which origins are its own, and what was never seen."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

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

_GAPS_LISTED = 1_000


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
    if not (origins or notes.usage) and notes.ignored:
        raise _nothing_matched(notes, matcher.router)
    calls, may_lack_origins = _admit_strays(notes, origins, ledger)
    unmatched = Counter[str]()
    for call, seen in calls.items():
        unmatched[printed(call, may_print)] += seen.count
    unjudged = [
        what for what, is_so in (("origins", may_lack_origins), ("URLs of callbacks", is_cut)) if is_so
    ]
    capped = [*unjudged, "undeclared paths"] if calls.overflowed else unjudged.copy()
    _count_outside_base(notes, origins, matcher.router)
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
    coverage = contract_coverage(operations, notes.usage, origins, dict(sorted(unmatched.items())))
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


def _count_outside_base(notes: TrafficNotes, origins: list[str], router: Router) -> None:
    named = [server for server in router.servers if server.is_certain]
    outside = sum(
        seen.count
        for origin, seen in notes.unserved.items()
        if origin in origins or any(server.serves(origin) for server in named)
    )
    notes.ignored.update(outside_base_path=outside, other_origin=-outside)


def _nothing_matched(notes: TrafficNotes, router: Router) -> OptionError:
    busiest = sorted(notes.other_origins.items(), key=lambda each: -each[1].count)
    seen = [origin.removeprefix("//") for origin, _ in busiest if origin]
    servers = sorted(map(str, router.servers))
    problem = f"no exchange calls an operation under the API's servers ({some_of(servers, 3)})"
    if not seen:
        return OptionError(f"{problem}; name the base path with ", "--server", "servers")
    # Either the host differs from the contract's, or it is the same and the base path differs.
    elsewhere = (server for server in router.servers if not server.serves(busiest[0][0]))
    base = "".join(f"/{segment}" for server in islice(elsewhere, 1) for segment in server.base)
    advice = f"{problem}; the traffic went to {some_of(seen, 5)}; try "
    return OptionError(advice, "--server", "servers", f" {seen[0]}{base}")
