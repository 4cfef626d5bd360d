name: contract-change
version: 1.0.0
description: Whether a change of contract would break a client.
baselines:
  shop: {pipeline: contract-change, file: baseline.yaml}
  called: {pipeline: contract-change, file: called.yaml}
