"""Checks a running Postern runner against the Postern specification, by sending it HTTP requests.

Postern is a protocol for serving an agent over HTTP, and a runner is its server. A runner has up to four
verbs, which are its endpoints: `describe`, `status`, `run` and `stream`. Here a run is one execution of the
agent. A runner's level, 1 to 3, says which verbs it serves, and its entitlement is its licence to run a paid
agent. A probe is one request that tests the runner. The bytes that come back are a reply, and the facts
built from them are an answer.
"""
