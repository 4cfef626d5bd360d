"""Learns operations from traffic, for a new contract or to add to one.

A `Learner` reduces each exchange to `Calls` and files it in a tree of paths. Once all is in, `templating`
decides which segments are variables, and `writing` spells each operation in a version of OpenAPI.
"""
