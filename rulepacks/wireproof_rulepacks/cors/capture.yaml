# A page that is signed in changes an order.
preflight:
  request:
    method: OPTIONS
    url: https://api.example.com/orders/1
    headers:
      origin: https://app.example.com
      access-control-request-method: PUT
      access-control-request-headers: content-type,x-tenant
  response:
    status: 204
    headers:
      access-control-allow-origin: https://app.example.com
      access-control-allow-credentials: "true"
      access-control-allow-methods: GET, PUT
      access-control-allow-headers: X-Tenant, Content-Type
update:
  request:
    method: PUT
    url: https://api.example.com/orders/1
    headers: {origin: "https://app.example.com", cookie: a=1, content-type: application/json, x-tenant: acme}
  response:
    status: 200
    headers: {access-control-allow-origin: "https://app.example.com", access-control-allow-credentials: "true"}

# Two origins share a cacheable URL.
catalogue:
  request: {method: GET, url: "https://api.example.com/catalogue", headers: {origin: "https://app.example.com"}}
  response:
    status: 200
    headers: {access-control-allow-origin: "https://app.example.com", cache-control: max-age=60, vary: Origin}
catalogue_for_shop:
  request: {method: GET, url: "https://api.example.com/catalogue", headers: {origin: "https://shop.example.com"}}
  response:
    status: 200
    headers: {access-control-allow-origin: "https://shop.example.com", cache-control: max-age=60, vary: Origin}

# Near misses: `*` is legal without credentials, and GET needs no Access-Control-Allow-Methods.
open_preflight:
  request:
    method: OPTIONS
    url: https://api.example.com/prices
    headers:
      origin: https://app.example.com
      access-control-request-method: GET
      access-control-request-headers: x-trace
  response:
    status: 200
    headers: {access-control-allow-origin: "*", access-control-allow-headers: "*"}
prices:
  request: {method: GET, url: "https://api.example.com/prices", headers: {origin: "https://app.example.com"}}
  response:
    status: 200
    headers: {access-control-allow-origin: "*"}

# Near misses: these send Origin, and CORS does not apply.
own_page:
  request: {method: POST, url: "https://api.example.com/notes", headers: {origin: "https://api.example.com"}}
  response: {status: 201}
form:
  request:
    method: POST
    url: https://api.example.com/login
    headers: {origin: "https://app.example.com", sec-fetch-mode: navigate, cookie: a=1}
  response: {status: 303}
