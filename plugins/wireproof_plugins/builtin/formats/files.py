"""The files that a report speaks of."""

from collections import Counter

from wireproof import Report


def main_contract(report: Report) -> str:
    """The file that most outcomes point at. Empty for a run without a contract."""
    files = Counter(outcome.contract.file for outcome in report.outcomes if outcome.contract)
    return max(files, key=files.__getitem__, default="")
