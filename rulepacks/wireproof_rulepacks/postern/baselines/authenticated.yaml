# Every request but a preflight needs a bearer token.
extends: browser.yaml
check: {token: correct-horse-battery, secrets: {RUNNER_TOKEN: correct-horse-battery}}
headers:
  preflight:
    headers: {access-control-allow-headers: "Content-Type, Idempotency-Key, Authorization"}
routes:
  unauthorized: {when: {}, unless: {authorization: Bearer correct-horse-battery}}
