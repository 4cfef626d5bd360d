"""Brings the JSON reports that earlier releases stored up to date."""

import re
from typing import Any

from msgspec import convert

_OUTCOMES_LEFT_OUT = re.compile(r"(?P<verdict>PASS|FAIL|WARN|INFO|INDETERMINATE) outcomes of (?P<rule>\S+)")


def add_cut_key(coverage: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 wrote no `cut`. It named a rule with too many outcomes only in a phrase of `capped`."""
    matches = map(_OUTCOMES_LEFT_OUT.fullmatch, convert(coverage.get("capped", []), list[str]))
    cut = [match.groupdict() for match in matches if match]
    return coverage | {"cut": cut} if cut and not coverage.get("cut") else coverage
