# An entitlement that ends one day, which is no ground to refuse.
extends: default.yaml
status:
  entitlement: {state: active, checked_at: $now, stale_after_seconds: 600, access_ends_at: "2020-01-01T00:00:00Z"}
