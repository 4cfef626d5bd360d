format: wireproof.config/1
packs: [request-drift, response-drift]
servers: [https://api.bookshop.example/v1]
output:
  format: text
  baseline: baseline.json
  fail_on: regressions
  min_coverage: 75
  strict: false
  soft_fail: false
rules:
  RS-001: off
  RS-008: {level: must, operations: ["GET /books*"]}
  RQ-005:
    - should
    - {level: info, operations: ["GET /books"]}
scope:
  allow: [127.0.0.1, "*.bookshop.example"]
  deny: [https://api.bookshop.example/admin]
commands:
  audit:
    packs: [cors]
    output: {fail_on: [any, indeterminate]}
    rules: {COV-001: must}
