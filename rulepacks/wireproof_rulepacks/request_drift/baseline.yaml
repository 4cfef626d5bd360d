contract:
  openapi: 3.0.3
  info: {title: Shop, version: "1"}
  servers: [{url: "https://shop.example/v1"}]
  components:
    securitySchemes:
      token: {type: http, scheme: bearer}
      key: {type: apiKey, in: query, name: api_key}
  paths:
    /orders:
      get:
        parameters:
          - {name: X-Tenant, in: header, required: true, schema: {type: string}}
          - {name: limit, in: query, schema: {type: integer, maximum: 100}}
          - {name: page, in: query, deprecated: true, schema: {type: integer}}
        responses: {"200": {description: Orders}}
      post:
        security: [{token: []}, {key: []}]
        requestBody:
          required: true
          content:
            application/json:
              schema:
                type: object
                required: [id, quantity]
                properties:
                  id: {type: integer, readOnly: true}
                  quantity: {type: integer, minimum: 1}
        responses: {"201": {description: Created}, "401": {description: Refused}}
    /orders/{id}:
      get:
        parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
        responses: {"200": {description: An order}}

# The limit itself is allowed.
list:
  request: {method: GET, url: "https://shop.example/v1/orders?limit=100", headers: {x-tenant: north}}
  response: {status: 200}

# The scheme's name ignores case, and a required readOnly property is not required of a request.
create:
  request:
    method: POST
    url: https://shop.example/v1/orders
    headers: {authorization: bearer sample, content-type: application/json; charset=utf-8}
    body: {quantity: 1}
  response: {status: 201}

fetch:
  request: {method: GET, url: "https://shop.example/v1/orders/7", headers: {content-type: application/json}}
  response: {status: 200}

# The rest are near misses.
with_api_key:
  request:
    method: POST
    url: https://shop.example/v1/orders?api_key=sample
    headers: {content-type: application/json}
    body: {quantity: 2}
  response: {status: 201}

anonymous_and_refused:
  request:
    method: POST
    url: https://shop.example/v1/orders
    headers: {content-type: application/json}
    body: {quantity: 2}
  response: {status: 401}

preflight:
  request:
    method: OPTIONS
    url: https://shop.example/v1/orders
    headers: {origin: "https://app.example", access-control-request-method: POST}
  response: {status: 204}

head:
  request: {method: HEAD, url: "https://shop.example/v1/orders/7"}
  response: {status: 200}

other_host:
  request: {method: GET, url: "https://fonts.example/v1/sans.css"}
  response: {status: 200}
