# An idempotent Level 3 runner with text output, checked with --execute and --origin.
# Every other baseline is a merge patch on this one. docs/postern.md explains the format.
check:
  execute: true
  origin: https://app.example.com
  # No pause of a loaded machine may pass for a slow agent, or for a runner that waits.
  waits: {held_open: 30, slow: 60, silence: 60, long_run: 60, busy: 0}

describe:
  postern: "0.1"
  agent: {id: acme/task-summary, name: Task summary, version: 1.2.0, summary: A risk-assessment-summary-writer.}
  inputs:
    - {key: topic, label: Topic, type: text, required: true, validation: {max_length: 12}}
    - {key: pages, label: Pages, type: number, required: false, default: 2, validation: {min: 1, max: 9}}
  output: {type: text, example: A summary.}
  capabilities: {tools: [search, save], write_tools: [save]}
  credentials: [{env: MODEL_KEY, purpose: "A key that starts with sk-.", signup_url: "https://example.com/keys"}]
  vendor: {tier: free}

status:
  postern: "0.1"
  level: 3
  state: ready
  agent: {id: acme/task-summary}
  entitlement: {state: not_required}
  credentials: {satisfied: true, missing: []}
  idempotent_retry: true
  limits: {max_run_seconds: 600, idempotency_retention_seconds: 3600}
  update: {state: update_available, current: 1.2.0, latest: 1.3.0}

headers:
  cors:
    when: {origin: "https://app.example.com"}
    headers: {access-control-allow-origin: $origin, vary: "Accept, origin"}
  preflight:
    when: {method: OPTIONS, origin: "https://app.example.com"}
    headers:
      access-control-allow-methods: GET,POST, OPTIONS
      access-control-allow-headers: content-type, Idempotency-Key

replays: {repeat: same *}

routes:
  preflight: {when: {method: OPTIONS}, status: 204}
  unauthorized: {status: 401, error: {code: unauthorized, message: Send a token.}}
  status: {when: {method: GET, path: status}, serves: status}
  describe:
    when: {method: GET, path: describe}
    serves: describe
    headers: {content-type: 'Application/JSON; charset="UTF-8"'}
  not_found:
    when: {}
    unless: {method: POST, path: [run, stream]}
    status: 404
    error: {code: not_found, message: There is no such verb.}

  # The refusals, in the order of section 4.6.
  above_level: {status: 501, error: {code: not_implemented, message: That verb is above this level.}}
  revoked: {status: 403, error: {code: not_entitled, message: The entitlement was revoked.}}
  unchecked: {status: 503, error: {code: unavailable, message: The entitlement cannot be checked.}}
  media_type:
    when: {}
    unless: {content-type: [application/json, application/json;*]}
    status: 400
    error: {code: bad_request, message: Send application/json.}
  not_json: {when: {body: not json}, status: 400, error: {code: bad_request, message: That is not JSON.}}
  wrong_shape: {when: {body: wrong shape}, status: 400, error: {code: bad_request, message: Send an object.}}
  missing: {when: {body: missing}, status: 400, error: {code: bad_request, message: The topic is required.}}
  invalid:
    when: {body: [wrong type, max_length, min, max, pattern, options]}
    status: 400
    error: {code: bad_request, message: An input is not valid., detail: See describe.}
  no_credential:
    status: 424
    error: {code: missing_credential, message: Set MODEL_KEY., detail: {missing: [MODEL_KEY]}}
  conflict:
    when: {repeat: other inputs}
    status: 409
    error: {code: idempotency_conflict, message: That key was used with other inputs.}
  busy: {when: {running: "yes"}, status: 503, error: {code: unavailable, message: One run at a time.}}

  run:
    when: {path: run}
    runs: true
    body: &result
      postern: "0.1"
      run_id: run-$run
      output: {type: text, value: Déjà vu}
      usage: {input_tokens: 12, output_tokens: 2}
  stream:
    when: {path: stream}
    runs: true
    events:
      start: {event: start, data: {run_id: run-$run}}
      started: {event: step, data: {name: write, status: started}}
      keepalive: {text: ": retry: later\r\n\r\n"}
      first: {text: "event:delta\rdata:{\"text\": \"Déjà\"}\r\r"}
      vendor: {event: progress, data: 0.5}
      second: {event: delta, data: {text: " vu"}}
      finished: {event: step, data: {name: write, status: finished, latency_ms: 3}}
      done: {event: done, data: *result}
