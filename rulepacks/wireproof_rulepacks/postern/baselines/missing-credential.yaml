extends: level-3.yaml
check: {origin: null}
status: {state: degraded, credentials: {satisfied: false, missing: [MODEL_KEY]}}
overrides: []
routes:
  no_credential: {when: {}}
