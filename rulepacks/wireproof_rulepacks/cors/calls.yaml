# Arguments for the tools, to prove the rules on what a capture cannot show.
cors_simulate_fetch:
  simple:
    method: POST
    url: https://api.example.com/notes
    origin: https://app.example.com
    request_headers: {content-type: Text/Plain; charset=utf-8, range: bytes=5-}
    redirects:
      - {url: "https://api.example.com/v2/notes", status: 307, headers: {access-control-allow-origin: "*"}}
    response: {status: 201, headers: {access-control-allow-origin: "*"}}
  beacon:
    method: POST
    mode: no-cors
    url: https://app.example.com/events
    origin: https://app.example.com
    response: {status: 204}
  own:
    method: DELETE
    mode: same-origin
    url: https://app.example.com:443/notes/1
    origin: https://app.example.com
    response: {status: 204}
  asked:
    method: GET
    url: https://api.example.com/notes
    origin: https://app.example.com
    is_preflight: true
    response: {status: 204, headers: {access-control-allow-origin: "*"}}
