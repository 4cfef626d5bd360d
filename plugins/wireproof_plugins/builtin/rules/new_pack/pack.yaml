name: "PACK_NAME"
version: 0.1.0
description: Our own rules for every API.
baselines:
  api: {pipeline: traffic, file: baseline.yaml}
