name: empty-schemas
version: 1.0.0
description: Recorded bodies whose schema is missing, or so loose that it checks nothing.
baselines:
  shop: {pipeline: traffic, file: baseline.yaml}
