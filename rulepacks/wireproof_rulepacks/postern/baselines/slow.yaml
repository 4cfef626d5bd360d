# The stream pauses, and the third run lasts until its client leaves. Any run counts as slow here, and
# the runner has ample time to be prompt, so that the verdicts do not depend on the machine's load.
extends: level-3.yaml
check:
  origin: null
  waits: {slow: 0, silence: 0, long_run: 0, soon: 30}
status: {idempotent_retry: null}
agent: {endless_runs: [3]}
routes:
  stream:
    events: {start: {}, keepalive: {pause: 0.6}}
