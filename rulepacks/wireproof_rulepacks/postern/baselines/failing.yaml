# The agent fails, and the runner reports and replays that as it should.
extends: level-3.yaml
check: {origin: null}
routes:
  run: {status: 500, body: null, error: &error {code: agent_error, message: The agent gave up at 12:30.}}
  stream:
    events: {done: {event: error, data: {postern: null, run_id: null, output: null, usage: null, error: *error}}}
