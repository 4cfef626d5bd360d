# An agent whose output is an image, exactly as large as the limit.
extends: level-3.yaml
check: {origin: null}
describe: {output: {type: bytes, media_type: image/png, example: null}}
status: {idempotent_retry: null, limits: {max_output_bytes: 4}}
routes:
  run:
    body: &result
      output: {type: bytes, media_type: image/png, value: +/8APg==}
  stream:
    events: {first: null, second: null, done: {data: *result}}
