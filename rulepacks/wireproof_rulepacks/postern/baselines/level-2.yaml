# Level 2, not idempotent, with an input of every kind.
extends: level-3.yaml
check: {origin: null}
describe:
  inputs:
    - {key: topic, label: Topic, type: text, required: true}
    - {key: tone, label: Tone, type: select, required: true, validation: {options: [dry, warm]}}
    - {key: pages, label: Pages, type: number, required: true, validation: {max: 0.5}}
    - {key: isbn, label: ISBN, type: text, required: false, validation: {pattern: "^[0-9]+$"}}
status: {level: 2, idempotent_retry: false}
routes:
  above_level: {when: {path: stream}}
