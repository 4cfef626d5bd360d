"""How much a run on traffic keeps in memory and lists, and the `Limit` that it reports at each bound.

The engine's own bounds, on outcomes, groups and evidence, are in `wireproof.limits`.
"""

from wireproof import Limit

ORIGINS_KEPT = 1_000
"""The origins kept of each sort: the API's, the others, and those that may yet prove to be the API's."""
TOO_MANY_ORIGINS = Limit("origins", may_hide="FAIL")

DISTINCT_CALLS_KEPT = 20_000
"""The pairs of an origin and a call that tell one service from another. Origins past these are the API's."""

CALLBACK_STATES_KEPT = 6_000
"""The deferred states kept in all. A possible callback URL needs one for each callback, and two more."""
FEWEST_CALLBACK_URLS_KEPT = 50
"""This many URLs are kept however many callbacks the contract has."""
REQUESTED_CALLBACKS_KEPT = 100_000
TOO_MANY_CALLBACK_URLS = Limit("URLs of callbacks", may_hide="FAIL")

UNMATCHED_KEPT = 500
"""The calls that match no operation, as `coverage.unmatched` lists them. All of them are still judged."""
TOO_MANY_UNMATCHED = Limit("undeclared paths")

UNCLAIMED_KEPT = 1_000
"""The origins and prefixes that none of several APIs claims. All their exchanges are still counted."""
TOO_MANY_UNCLAIMED = Limit("unclaimed prefixes")

MALFORMED_KEPT = 1_000
"""The distinct problems of unreadable entries. Any one of them already makes coverage incomplete."""
TOO_MANY_MALFORMED = Limit("malformed entries")

# These shorten a list in the coverage, and change no verdict.
CONTRACT_GAPS_LISTED = 1_000
OTHER_ORIGINS_LISTED = 100
SERVERS_SUGGESTED = 3
