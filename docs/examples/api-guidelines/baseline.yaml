# An API that keeps every guideline: its contract, and then calls to it in the order in which they were made.
contract:
  openapi: 3.1.0
  info:
    title: Bookshop
    description: Sells books.
    version: 1.4.0
    contact: {name: Shop team, email: shop@example.com, url: "https://example.com/shop"}
    x-api-id: bookshop-api
    x-audience: external-public
  externalDocs: {url: "https://example.com/shop/manual"}
  servers: [{url: "https://shop.example.com/v1"}]
  security: [{oauth: [shop.books.read]}]
  paths:
    /books:
      get:
        parameters: [{name: pageSize, in: query, schema: {type: integer, format: int32}}]
        responses: &any {default: {description: Any answer.}}
      post: {responses: *any}
    /books/{isbn}:
      parameters: [{name: isbn, in: path, required: true, schema: {type: string}}]
      get: {responses: *any}
      put: {responses: *any}
      patch: {responses: *any}
      delete: {responses: *any}
    /best-sellers:
      get: {deprecated: true, responses: *any}
    /authors:
      get: {responses: *any}
  components:
    securitySchemes:
      oauth:
        type: oauth2
        flows: {clientCredentials: {tokenUrl: "https://example.com/token", scopes: {shop.books.read: Read books.}}}
      token: {type: http, scheme: Bearer}
      password: {type: http, scheme: basic}
    schemas:
      Offer:
        properties:
          prices: {type: array, items: {type: number, format: decimal}}
          created_at: {type: string, format: date-time}
          loan_period: {type: string, format: duration}
          country_code: {type: string, format: iso-3166-alpha-2}
          language_code: {type: string, format: bcp47}
          currency: {type: string, format: iso-4217}
          similar: {$ref: "#/components/schemas/Offer"}

first_page:
  request: {method: GET, url: "https://shop.example.com/v1/books?pageSize=1"}
  response:
    status: 200
    headers: {x-request-id: a, content-type: application/json, date: "Fri, 01 Jan 2027 09:00:00 GMT"}
    body: {nextLink: "?pageSize=1&page=2"}
second_page:
  request: {method: GET, url: "https://shop.example.com/v1/books?pageSize=1&page=2"}
  response: {status: 200, headers: {x-request-id: b, content-type: application/json}, body: {}}

created:
  request: {method: POST, url: "https://shop.example.com/v1/books"}
  response: {status: 201, headers: {x-request-id: c, location: /v1/books/1}, body: Emma}
between:  # Examples turn this into whatever must happen before `fetched`.
  request: {method: HEAD, url: "https://shop.example.com/v1/books/1"}
  response: {status: 204, headers: {x-request-id: d}}
fetched:
  request: {method: GET, url: "https://shop.example.com/v1/books/1"}
  response: {status: 200, headers: {x-request-id: e, etag: '"1"'}, body: Emma}
created_too:
  request: {method: POST, url: "https://shop.example.com/v1/books"}
  response: {status: 201, headers: {x-request-id: f, location: /v1/books/9}, body: Ivanhoe}

replaced:
  request: {method: PUT, url: "https://shop.example.com/v1/books/2", body: Dracula}
  response: {status: 200, headers: {x-request-id: g, etag: '"2"'}, body: Dracula}
meanwhile:  # As `between`, for `replaced_again`.
  request: {method: HEAD, url: "https://shop.example.com/v1/books/2"}
  response: {status: 204, headers: {x-request-id: h}}
replaced_again:
  request: {method: PUT, url: "https://shop.example.com/v1/books/2", body: Dracula}
  response: {status: 200, headers: {x-request-id: i, etag: '"2"'}, body: Dracula}

edited:
  request: {method: PATCH, url: "https://shop.example.com/v1/books/3", headers: {if-match: '"3"'}}
  response: {status: 200, headers: {x-request-id: j, etag: '"4"'}, body: Ulysses}
intervening:  # As `between`, for `edited_too_late`.
  request: {method: HEAD, url: "https://shop.example.com/v1/books/3"}
  response: {status: 204, headers: {x-request-id: u}}
edited_too_late:
  request: {method: PATCH, url: "https://shop.example.com/v1/books/3", headers: {if-match: '"3"'}}
  response: {status: 412, headers: {x-request-id: k}}

deleted:
  request: {method: DELETE, url: "https://shop.example.com/v1/books/4"}
  response: {status: 204, headers: {x-request-id: l}}
afterwards:  # As `between`, for `gone`.
  request: {method: HEAD, url: "https://shop.example.com/v1/books/4"}
  response: {status: 404, headers: {x-request-id: m}}
gone:
  request: {method: GET, url: "https://shop.example.com/v1/books/4"}
  response: {status: 404, headers: {x-request-id: n, etag: '"5"'}, body: No such book}

queued:
  request: {method: POST, url: "https://shop.example.com/v1/books"}
  response: {status: 202, headers: {x-request-id: o, operation-location: /v1/imports/1}}
deprecated:
  request: {method: GET, url: "https://shop.example.com/v1/best-sellers"}
  response: {status: 200, headers: {x-request-id: p, deprecation: "@1798761600"}}
wrong_case:
  request: {method: GET, url: "https://shop.example.com/v1/Books"}
  response: {status: 404, headers: {x-request-id: q}}
wrong_method:
  request: {method: get, url: "https://shop.example.com/v1/books"}
  response: {status: 405, headers: {x-request-id: r}}
invalid:
  request: {method: GET, url: "https://shop.example.com/v1/books?pageSize=many"}
  response: {status: 400, headers: {x-request-id: s}}
too_long:  # With its query, the URL has 2,084 characters.
  request:
    method: GET
    url: https://shop.example.com/v1/books
    queryString: [
      &id {name: id, value: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx},
      *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id, *id,
      {name: last, value: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}
    ]
  response: {status: 414, headers: {x-request-id: t}}
