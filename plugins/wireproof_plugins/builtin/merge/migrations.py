"""Stands in for what the reports of releases up to 0.2.0 do not say about their runs."""

from wireproof_plugins.lib.run.provenance import Provenance

EARLIER_RUN = Provenance(needs_coverage=["RQ-009", "RS-001"])
"""The provenance of such a report. Its lack of checksums tells it from a newer one."""

EARLIER_PACKS_THAT_COMPARE = ("cache", "cors")
"""The packs that had rules which compare exchanges. Their reports do not say which rules those are."""
