"""From exchanges, and perhaps a contract, to subjects, coverage and a report."""
