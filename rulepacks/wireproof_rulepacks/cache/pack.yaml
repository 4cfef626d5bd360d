name: cache
version: 1.0.0
description: Whether responses are stored, reused and revalidated as RFC 9110 and RFC 9111 require.
include: [../coverage.rules]
baselines:
  capture: {pipeline: traffic, file: capture.yaml}
  calls: {pipeline: http-tools, file: calls.yaml}
  users: {pipeline: traffic, file: users.yaml}
