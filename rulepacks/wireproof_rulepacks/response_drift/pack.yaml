name: response-drift
version: 1.0.0
description: Responses against an OpenAPI contract.
include: [../coverage.rules]
baselines:
  shop: {pipeline: traffic, file: baseline.yaml}
