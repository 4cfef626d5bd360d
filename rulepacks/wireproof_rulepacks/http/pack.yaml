name: http
version: 1.0.0
description: What the RFCs ask of any HTTP API. It needs no contract.
include: [../coverage.rules]
baselines:
  api: {pipeline: traffic, file: baseline.yaml}
