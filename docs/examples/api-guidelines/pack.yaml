name: api-guidelines
version: 1.0.0
description: Forty rules of API design, after the public guidelines of Zalando and of Azure.
requires: "0.3"
baselines:
  api: {pipeline: traffic, file: baseline.yaml}
