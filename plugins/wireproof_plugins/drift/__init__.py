"""Recorded traffic beside an OpenAPI contract."""
