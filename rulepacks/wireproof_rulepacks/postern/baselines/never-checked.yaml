extends: default.yaml
status:
  entitlement: {state: unknown}
routes:
  unchecked: {when: {}}
