name: cors
version: 1.0.0
description: Whether a browser lets a page read a response from another origin, by the Fetch standard.
include: [../coverage.rules]
baselines:
  capture: {pipeline: traffic, file: capture.yaml}
  calls: {pipeline: http-tools, file: calls.yaml}
  origins: {pipeline: traffic, file: origins.yaml}
  crowd: {pipeline: traffic, file: crowd.yaml}
