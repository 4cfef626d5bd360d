# Arguments for the tools, to prove the rules on what a capture cannot show.
cache_evaluate:
  fresh:
    now: "2026-01-01T00:00:30Z"
    stored: {stored_at: "2026-01-01T00:00:00Z"}
    response_headers: {cache-control: "max-age=60, stale-while-revalidate=30"}
conditional_evaluate:
  update:
    method: PUT
    request_headers: {if-match: '"v1"'}
    resource: {etag: '"v1"'}
vary_match:
  # A near miss: the order and case of these members do not matter.
  hit:
    cached: {vary: Accept-Encoding, request_headers_at_store: {accept-encoding: "gzip, br"}}
    incoming: {request_headers: {accept-encoding: "BR,gzip"}}
