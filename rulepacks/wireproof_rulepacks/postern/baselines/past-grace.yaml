extends: default.yaml
status:
  entitlement: {state: unknown, checked_at: "2020-01-01T00:00:00Z", stale_after_seconds: 600, grace_seconds: 600}
routes:
  unchecked: {when: {}}
