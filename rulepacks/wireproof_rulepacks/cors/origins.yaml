# Near misses: two sites, a second host of one of them, and a developer's machine.
first:
  request: {method: GET, url: "https://api.example.com/orders", headers: {origin: "https://app.example.com", cookie: a=1}}
  response:
    status: 200
    headers: {access-control-allow-origin: "https://app.example.com", access-control-allow-credentials: "true", vary: Origin}
second:
  request: {method: GET, url: "https://api.example.com/orders", headers: {origin: "https://shop.example.com", cookie: a=1}}
  response:
    status: 200
    headers: {access-control-allow-origin: "https://shop.example.com", access-control-allow-credentials: "true", vary: Origin}
partner:
  request: {method: GET, url: "https://api.example.com/orders", headers: {origin: "https://partner.example", cookie: a=1}}
  response:
    status: 200
    headers: {access-control-allow-origin: "https://partner.example", access-control-allow-credentials: "true", vary: Origin}
local:
  request: {method: GET, url: "https://api.example.com/orders", headers: {origin: "http://localhost:3000", cookie: a=1}}
  response:
    status: 200
    headers: {access-control-allow-origin: "http://localhost:3000", access-control-allow-credentials: "true", vary: Origin}
