name: tool-surface
version: 1.0.0
description: >
  What an MCP server changed after it was approved. A `must` of high severity is a breaking change,
  a `must` of medium severity is a notable one, and the rest is info. A `should` is a hint about the
  surface itself, for whoever approves it.
baselines:
  notes: {pipeline: surface, file: baseline.yaml}
  first: {pipeline: surface, file: first.yaml}
