name: tool-surface
version: 1.0.0
description: >
  What an MCP server changed after it was approved. A `must` of high severity is a breaking change,
  a `must` of medium severity is a notable one, and the rest is info.
baselines:
  notes: {pipeline: surface, file: baseline.yaml}
