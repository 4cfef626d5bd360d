# Every run is stopped at the declared limit.
extends: failing.yaml
check: {waits: {}}
status: {idempotent_retry: null, limits: {}}
routes:
  run: {status: 504, error: &error {code: run_timeout, message: Out of time., detail: {max_run_seconds: 600}}}
  stream:
    events: {done: {data: {error: *error}}}
