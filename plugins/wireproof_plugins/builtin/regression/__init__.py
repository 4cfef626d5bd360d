"""Regression suites and saved projects, which keep a run's results after its capture is gone."""
