# Near misses: an empty credential, names that only resemble one, and HSTS as it may also be written.
listed:
  request: {method: GET, url: "https://api.example.com/orders?access_token=&page_token=a&password_set=1&secret"}
  response:
    status: 200
    headers:
      content-type: Application/JSON; charset=utf-8
      strict-transport-security: 'includeSubDomains ; Max-Age="600"; preload;'
      vary: [Accept, Origin]
    body: []

created:
  request:
    method: POST
    url: http://localhost:8000/orders
    headers: {content-type: application/vnd.shop.order+json, authorization: Bearer a}
    body: {item: 7}
  response:
    status: 201
    headers: {location: "/users/@ada?next=a@b", content-type: application/json}
    body: "null"

# Near misses: an empty Allow, and a JSON label with no content.
wrong_method:
  request: {method: PUT, url: "http://localhost/orders"}
  response:
    status: 405
    headers: {allow: "", content-type: application/json}

anonymous:
  request: {method: GET, url: "https://127.0.0.1/account"}
  response:
    status: 401
    headers: {www-authenticate: Bearer}

moved:
  request: {method: GET, url: "http://api.example.com/orders"}
  response:
    status: 308
    headers: {location: "https://api.example.com/orders"}

# Near misses: this 3xx goes nowhere, and a HEAD has no content to parse.
unchanged:
  request: {method: HEAD, url: "http://localhost/orders"}
  response:
    status: 304
    headers: {content-type: application/json, content-length: "2"}

deleted:
  request: {method: DELETE, url: "http://localhost/orders/7"}
  response:
    status: 204
    headers: {content-length: "0"}

# Near miss: a sequence of JSON texts has a label of its own.
streamed:
  request: {method: GET, url: "http://localhost/events"}
  response:
    status: 200
    headers: {content-type: application/x-ndjson}
    body: "{}\n{}\n"

busy:
  request: {method: GET, url: "http://localhost/reports"}
  response:
    status: 503
    headers: {retry-after: "30"}

throttled:
  request: {method: GET, url: "http://localhost/reports"}
  response:
    status: 429
    headers: {retry-after: "Fri, 01 Jan 2027 00:00:00 GMT"}

# Near miss: both dates are the same second.
retiring:
  request: {method: GET, url: "http://localhost/v1/orders"}
  response:
    status: 200
    headers: {deprecation: "@1798761600", sunset: "Fri, 01 Jan 2027 00:00:00 GMT"}

# Near misses: every member is optional, and those of an extension have any type.
missing:
  request: {method: GET, url: "http://localhost/orders/8"}
  response:
    status: 404
    headers: {content-type: application/problem+json}
    body: {title: No such order, status: 404.0, errors: [{title: 7, status: 400}]}

# Near miss: this is no problem document.
failed:
  request: {method: GET, url: "http://localhost/orders/9"}
  response:
    status: 422
    headers: {content-type: application/json}
    body: {status: 1, detail: []}

# Near misses: attributes in any case, a comma in a date, names that only resemble a prefix, cleared cookies.
signed_in:
  request: {method: POST, url: "https://localhost/session"}
  response:
    status: 200
    headers:
      set-cookie:
        - "__Host-session=a; path=/; SECURE; HttpOnly; samesite=none"
        - "__Secure-theme=b; Domain=localhost; Expires=Fri, 01 Jan 2027 00:00:00 GMT; Secure; SameSite=Lax"
        - "_Host-cart=; Path=/shop"
        - "__Hostname=deleted; Max-Age=0"
        - "cart=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT"

plain:
  request: {method: GET, url: "http://localhost/tides"}
  response: {status: 200, headers: {etag: '"v1"'}}

zipped:
  request: {method: GET, url: "http://localhost/tides"}
  response: {status: 200, headers: {etag: '"v1-gzip"', content-encoding: gzip}}
