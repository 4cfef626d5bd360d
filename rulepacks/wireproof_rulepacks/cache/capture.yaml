# Every exchange starts at midnight on 1 January 2026.
first: &first
  request: {method: GET, url: "https://api.example.com/catalogue"}
  response:
    status: 200
    headers: &validated
      date: Thu, 01 Jan 2026 00:00:00 GMT
      last-modified: Wed, 31 Dec 2025 12:00:00 GMT
      etag: '"v1"'
      cache-control: public, max-age=60
      vary: Accept-Language
    body: tea
second: *first

# A near miss: a weak tag matches a strong one in If-None-Match.
revalidated:
  request: {method: GET, url: "https://api.example.com/catalogue", headers: {if-none-match: 'W/"v1"'}}
  response: {status: 304, headers: *validated}
revalidated_by_date:
  request:
    method: GET
    url: https://api.example.com/catalogue
    headers: {if-modified-since: "Wed, 31 Dec 2025 12:00:00 GMT"}
  response: {status: 304, headers: *validated}
guarded:
  request: {method: GET, url: "https://api.example.com/catalogue", headers: {if-match: '"v1"'}}
  response: {status: 200, headers: *validated, body: tea}
guarded_by_date:
  request:
    method: GET
    url: https://api.example.com/catalogue
    headers: {if-unmodified-since: "Wed, 31 Dec 2025 12:00:00 GMT"}
  response: {status: 200, headers: *validated, body: tea}

# Near misses: a browser may keep what is private, and has one second left to reuse it.
cached:
  _fromCache: disk
  request: {method: GET, url: "https://api.example.com/profile"}
  response:
    status: 200
    headers:
      content-type: application/json
      date: Wed, 31 Dec 2025 23:59:01 GMT
      age: "0"
      cache-control: private, max-age=60, must-revalidate
      vary: Cookie
cached_until:
  _fromCache: disk
  request: {method: GET, url: "https://api.example.com/news"}
  response:
    status: 200
    headers: {date: "Wed, 31 Dec 2025 23:00:00 GMT", expires: "Thu, 01 Jan 2026 01:00:00 GMT"}

# Near misses: a weak tag may cover different bodies, and `max-age=0` does not contradict `no-store`.
clock:
  request: {method: GET, url: "https://api.example.com/clock"}
  response: {status: 200, headers: {etag: 'W/"now"', cache-control: "no-store, max-age=0"}, body: tick}
clock_again:
  request: {method: GET, url: "https://api.example.com/clock"}
  response: {status: 200, headers: {etag: 'W/"now"', set-cookie: a=1}, body: tock}
