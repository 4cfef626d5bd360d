name: wireproof
description: Offline checks of API drift, CORS, HTTP caching and target scope
provides_tools:
  - cache_evaluate
  - conditional_evaluate
  - cors_evaluate
  - cors_simulate_fetch
  - vary_match
  - wireproof_audit
  - wireproof_breaking
  - wireproof_diff
  - wireproof_drift
  - wireproof_explain
  - wireproof_fix
  - wireproof_lint
  - wireproof_scope_check
  - wireproof_selftest
