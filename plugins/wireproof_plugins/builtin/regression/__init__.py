"""Regression suites and projects: results that outlive the capture."""
