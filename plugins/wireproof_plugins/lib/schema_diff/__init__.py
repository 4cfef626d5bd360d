"""Finds what differs between two JSON Schemas, in terms of the values that they admit."""
