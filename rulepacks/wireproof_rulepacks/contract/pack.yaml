name: contract
version: 1.0.0
description: What makes a contract wrong or uncheckable.
baselines:
  shop: {pipeline: contract, file: baseline.yaml}
