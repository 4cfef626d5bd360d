# The operator chose `*`, and the check is told so.
extends: browser.yaml
check: {any_origin: true}
headers:
  cors: {when: {origin: "http*"}, headers: {access-control-allow-origin: "*", vary: null}}
