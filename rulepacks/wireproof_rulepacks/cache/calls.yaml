# Arguments for the tools, to prove the rules on what a capture cannot show.
cache_evaluate:
  fresh:
    now: "2026-01-01T00:00:30Z"
    stored: {stored_at: "2026-01-01T00:00:00Z"}
    response_headers: {cache-control: "max-age=60, stale-while-revalidate=30"}
  # A near miss: it has one second left.
  strict:
    now: "2026-01-01T00:00:59Z"
    stored: {stored_at: "2026-01-01T00:00:00Z"}
    response_headers: {cache-control: "max-age=60, must-revalidate"}
conditional_evaluate:
  dated:
    method: PUT
    request_headers: {if-unmodified-since: "Thu, 01 Jan 2026 00:00:00 GMT"}
    resource: {last_modified: "2026-01-01T00:00:00Z"}
  # A near miss: it changed one second after that date.
  poll:
    method: GET
    request_headers: {if-modified-since: "Thu, 01 Jan 2026 00:00:00 GMT"}
    resource: {etag: '"v1"', last_modified: "2026-01-01T00:00:01Z"}
  update:
    method: PUT
    request_headers: {if-match: '"v1"'}
    resource: {etag: '"v1"'}
vary_match:
  # A near miss: the order and case of these members do not matter.
  hit:
    cached: {vary: Accept-Encoding, request_headers_at_store: {accept-encoding: "gzip, br"}}
    incoming: {request_headers: {accept-encoding: "BR,gzip"}}
