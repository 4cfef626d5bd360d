name: postern
version: 0.1.0
description: Whether a server follows Postern 0.1, a protocol for serving an agent over HTTP.
baselines:
  default: {pipeline: postern, file: baselines/default.yaml}
  browser: {pipeline: postern, file: baselines/browser.yaml}
  level-3: {pipeline: postern, file: baselines/level-3.yaml}
  level-2: {pipeline: postern, file: baselines/level-2.yaml}
  level-1: {pipeline: postern, file: baselines/level-1.yaml}
  bytes: {pipeline: postern, file: baselines/bytes.yaml}
  active: {pipeline: postern, file: baselines/active.yaml}
  revoked: {pipeline: postern, file: baselines/revoked.yaml}
  never-checked: {pipeline: postern, file: baselines/never-checked.yaml}
  in-grace: {pipeline: postern, file: baselines/in-grace.yaml}
  past-grace: {pipeline: postern, file: baselines/past-grace.yaml}
  missing-credential: {pipeline: postern, file: baselines/missing-credential.yaml}
  authenticated: {pipeline: postern, file: baselines/authenticated.yaml}
  any-origin: {pipeline: postern, file: baselines/any-origin.yaml}
  defaults: {pipeline: postern, file: baselines/defaults.yaml}
  no-inputs: {pipeline: postern, file: baselines/no-inputs.yaml}
  failing: {pipeline: postern, file: baselines/failing.yaml}
  timed-out: {pipeline: postern, file: baselines/timed-out.yaml}
  slow: {pipeline: postern, file: baselines/slow.yaml}
