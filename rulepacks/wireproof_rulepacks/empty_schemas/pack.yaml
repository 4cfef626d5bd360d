name: empty-schemas
version: 1.0.0
description: Recorded bodies that the contract holds to nothing.
baselines:
  shop: {pipeline: traffic, file: baseline.yaml}
