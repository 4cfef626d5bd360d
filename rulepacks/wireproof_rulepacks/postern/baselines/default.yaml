# Checked with no flag. The empty members are there for faults to fill.
extends: level-3.yaml
check: {execute: false, origin: null, waits: {}}
describe: {}
status: {}
headers: {}
overrides: []
routes: {}
