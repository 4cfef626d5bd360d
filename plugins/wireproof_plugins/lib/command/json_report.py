"""The JSON report."""

from wireproof import Report, View
from wireproof_plugins.lib.base.json_values import dump_json


def render(report: Report, view: View) -> str:
    return dump_json(report.to_json())
