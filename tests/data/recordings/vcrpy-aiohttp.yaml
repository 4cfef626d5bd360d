interactions:
- request:
    body: null
    headers: {}
    method: GET
    uri: http://127.0.0.1:41779/v1/kettles/1
  response:
    body:
      string: "{\"name\": \"Copper \xE9\", \"volume\": 1.5}"
    headers:
      Content-Length:
      - '36'
      Content-Type:
      - application/json
      Date:
      - Fri, 25 Dec 2026 16:24:36 GMT
      Server:
      - kettles
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: http://127.0.0.1:41779/v1/kettles/2
  response:
    body:
      string: '{"name": "Steel", "volume": "two"}'
    headers:
      Content-Encoding:
      - gzip
      Content-Length:
      - '50'
      Content-Type:
      - application/json
      Date:
      - Fri, 25 Dec 2026 16:24:36 GMT
      Server:
      - kettles
    status:
      code: 200
      message: OK
- request:
    body:
      name: Glass
    headers: {}
    method: POST
    uri: http://127.0.0.1:41779/v1/kettles
  response:
    body:
      string: "{\"name\": \"Copper \xE9\", \"volume\": 1.5}"
    headers:
      Content-Length:
      - '36'
      Content-Type:
      - application/json
      Date:
      - Fri, 25 Dec 2026 16:24:36 GMT
      Server:
      - kettles
    status:
      code: 201
      message: Created
version: 1
