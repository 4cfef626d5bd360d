name: request-drift
version: 1.0.0
description: Requests against an OpenAPI contract.
include: [../coverage.rules]
baselines:
  shop: {pipeline: traffic, file: baseline.yaml}
