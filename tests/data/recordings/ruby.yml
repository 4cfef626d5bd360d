---
http_interactions:
- request:
    method: get
    uri: http://127.0.0.1:39711/v1/kettles/1?api_key=<API_KEY>
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Authorization:
      - "<TOKEN>"
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
      Host:
      - 127.0.0.1:39711
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - kettles
      Date:
      - Fri, 25 Dec 2026 16:26:44 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '36'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        eyJuYW1lIjogIkNvcHBlciDDqSIsICJ2b2x1bWUiOiAxLjV9
    http_version:
  recorded_at: Fri, 25 Dec 2026 16:26:44 GMT
- request:
    method: get
    uri: http://127.0.0.1:39711/v1/kettles/2?api_key=<API_KEY>
    body:
      encoding: US-ASCII
      string: ''
    headers:
      Authorization:
      - "<TOKEN>"
      Accept-Encoding:
      - gzip
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
      Host:
      - 127.0.0.1:39711
  response:
    status:
      code: 200
      message: OK
    headers:
      Server:
      - kettles
      Date:
      - Fri, 25 Dec 2026 16:26:44 GMT
      Content-Type:
      - application/json
      Content-Encoding:
      - gzip
      Content-Length:
      - '50'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        H4sIAAAAAAACA6tWykvMTVWyUlAKLklNzVHSUVAqy88phQiVlOcr1QIAqn3P9CIAAAA=
    http_version:
  recorded_at: Fri, 25 Dec 2026 16:26:44 GMT
- request:
    method: post
    uri: http://127.0.0.1:39711/v1/kettles?api_key=<API_KEY>
    body:
      encoding: UTF-8
      string: '{"name":"Glass","secret":"<SECRET>"}'
    headers:
      Authorization:
      - "<TOKEN>"
      Content-Type:
      - application/json
      Accept-Encoding:
      - gzip;q=1.0,deflate;q=0.6,identity;q=0.3
      Accept:
      - "*/*"
      User-Agent:
      - Ruby
      Host:
      - 127.0.0.1:39711
  response:
    status:
      code: 201
      message: Created
    headers:
      Server:
      - kettles
      Date:
      - Fri, 25 Dec 2026 16:26:44 GMT
      Content-Type:
      - application/json
      Content-Length:
      - '36'
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        eyJuYW1lIjogIkNvcHBlciDDqSIsICJ2b2x1bWUiOiAxLjV9
    http_version:
  recorded_at: Fri, 25 Dec 2026 16:26:44 GMT
recorded_with: VCR 5.0.0
