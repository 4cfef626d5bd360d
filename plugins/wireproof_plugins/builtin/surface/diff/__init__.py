"""Compares two files: reports, baselines or tool lists."""
