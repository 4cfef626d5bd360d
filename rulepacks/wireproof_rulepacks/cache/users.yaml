# Near misses: a personal answer is private, and a public one is the same for all.
alice:
  request: {method: GET, url: "https://api.example.com/me", headers: {cookie: sid=alice}}
  response:
    status: 200
    headers: {cache-control: "private, max-age=60", x-cache-status: MISS, age: "0"}
    body: {user: alice}
bob:
  request: {method: GET, url: "https://api.example.com/me", headers: {cookie: sid=bobby}}
  response:
    status: 200
    headers: {cache-control: "private, max-age=60", x-cache: hit-for-pass}
    body: {user: bobby}
prices:
  request: {method: GET, url: "https://api.example.com/prices", headers: {cookie: sid=alice}}
  response:
    status: 200
    headers: {cache-control: "public, max-age=60", x-cache-status: HIT}
    body: {tea: 3}

# A near miss: the users differ too, but the language explains the bodies.
english:
  request: {method: GET, url: "https://api.example.com/menu", headers: {accept-language: en}}
  response:
    status: 200
    headers: {cache-control: max-age=60, vary: "Accept-Encoding, Accept-Language"}
    body: milk
french:
  request:
    method: GET
    url: https://api.example.com/menu
    headers: {accept-language: fr, accept-encoding: identity, cookie: a=1}
  response:
    status: 200
    headers: {cache-control: max-age=60, vary: "Accept-Encoding, Accept-Language", content-encoding: identity}
    body: lait

# Near misses: an error is kept briefly, and a directive is an extension.
failed:
  request: {method: GET, url: "https://api.example.com/stock"}
  response: {status: 503, headers: {cache-control: "max-age=5, post-check=0"}}

# Near misses: a shared cache does not keep an answer to a request with Authorization.
carol:
  request: {method: GET, url: "https://api.example.com/inbox", headers: {authorization: Bearer carol}}
  response: {status: 200, headers: {cache-control: max-age=60}, body: two letters}
dave:
  request: {method: GET, url: "https://api.example.com/inbox", headers: {authorization: Bearer dave}}
  response: {status: 200, headers: {cache-control: max-age=60}, body: no letters}
