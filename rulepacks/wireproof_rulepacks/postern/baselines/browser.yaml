# Checked with --origin alone.
extends: level-3.yaml
check: {execute: false}
headers: {cors: {headers: {}}, preflight: {headers: {}}}
overrides: []
