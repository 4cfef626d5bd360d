# Level 1 runs nothing, so it is ready even though a credential is unset.
extends: level-3.yaml
check: {origin: null}
status: {level: 1, idempotent_retry: null, limits: null, credentials: {satisfied: false, missing: [MODEL_KEY]}}
routes:
  above_level: {when: {}}
