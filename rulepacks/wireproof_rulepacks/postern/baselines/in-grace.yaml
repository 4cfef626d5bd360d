# The distributor is out of reach, and the last answer still holds.
extends: default.yaml
status:
  entitlement: {state: unknown, checked_at: $now, stale_after_seconds: 0, grace_seconds: 86400}
