"""Learns, inside each supported framework, which app serves a call and how it generates its contract."""
