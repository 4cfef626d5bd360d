"""Fills in the facts that the suites of releases 0.1.0 and 0.2.0 lack, so that their cases still replay.

0.1.0 did not have these facts. 0.2.0 left each one out wherever it had the value that is filled in here.
A saved project holds no such facts, and core opens its report. The ids that findings had in those
releases are made by `lib/base/migrations.py`.
"""

from typing import Any

from msgspec import structs

from wireproof import NOT_READ, Record
from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.exchange_facts.subject import ExchangeFacts
from wireproof_plugins.lib.schema.breaches import Breach, name_in
from wireproof_plugins.lib.schema.properties import ExtraProperty, Property
from wireproof_plugins.lib.subjects.facts import (
    ExchangeSubject,
    RequestBody,
    RequestFacts,
    RequestValue,
    ResponseBody,
)
from wireproof_plugins.lib.traffic.observer import Gap


def missing_facts(record: type[Record], stored: dict[str, Any]) -> dict[str, Any]:
    """Return the facts that an older suite may lack, as its `stored` ones imply them."""
    implied: dict[str, Any] = {}
    if issubclass(record, ExchangeSubject) and record is not RequestFacts:
        implied["preflight"] = False  # in 0.1.0, a preflight gave no subject but its request
    if issubclass(record, ExchangeFacts):
        implied |= {field.name: NOT_READ for field in structs.fields(record) if field.default is NOT_READ}
    if issubclass(record, RequestFacts):
        implied |= {"near_path": None, "slashed_variable": None, "redirected": False}
    if issubclass(record, RequestBody):
        implied["extra_properties"] = []  # no rule of 0.1.0 read them in a request
    if issubclass(record, RequestValue | ResponseBody):
        implied |= {"undeclared": None, "presumed": None, "presumed_breaches": []}
    if issubclass(record, ResponseBody):
        implied["possible_secrets"] = []  # no earlier rule looked for them, so its verdicts stand
    if issubclass(record, ResponseBody) and "unlisted" in stored:
        implied["extra_properties"] = _as_extra_properties(stored["unlisted"])
    if issubclass(record, ExtraProperty):
        implied |= {"found": "", "observed": "a value", "secret": None, "named_like_secret": False}
        implied["in_other_type"] = False
    if issubclass(record, Gap):
        implied |= {"fix": "", "key": ""}
    if issubclass(record, Breach):
        implied["declared_types"] = []
    if isinstance(pointer := stored.get("pointer"), str):
        if issubclass(record, Property):
            implied["name"] = last_step(pointer)
        elif issubclass(record, Breach):
            implied["name"] = name_in(str(stored.get("keyword")), pointer)
    return implied


def _as_extra_properties(unlisted: Any) -> Any:
    """Convert the former fact `unlisted`, which held the extra properties that nothing excuses."""
    if not isinstance(unlisted, list):
        return unlisted
    unexcused = {"others_described": False, "extended": False, "defective": False}
    return [entry | unexcused if isinstance(entry, dict) else entry for entry in unlisted]
