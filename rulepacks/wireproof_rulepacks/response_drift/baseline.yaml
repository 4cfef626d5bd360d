contract:
  openapi: 3.0.3
  info: {title: Shop, version: "1"}
  servers: [{url: "https://shop.example"}]
  paths:
    /products/{id}:
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      get:
        responses:
          "200":
            description: A product
            headers:
              X-Rate-Limit: {required: true, schema: {type: integer, minimum: 0}}
            content:
              application/json:
                schema:
                  type: object
                  required: [price, supplier_key]
                  properties:
                    price: {type: number, multipleOf: 0.01}
                    note: {type: string, nullable: true}
                    labels: {type: object, additionalProperties: {type: string}}
                    supplier_key: {type: string, writeOnly: true}
          4XX: {description: Refused}
      head:
        responses:
          "200":
            description: The headers of a product
            content: {application/json: {schema: {type: object}}}

# Near misses: a decimal multiple, a null, a map's keys, and a required writeOnly property left out.
fetch:
  request: {method: GET, url: "https://shop.example/products/1"}
  response:
    status: 200
    headers: {content-type: application/json; charset=utf-8, x-rate-limit: "0"}
    body: {price: 19.99, note: null, labels: {colour: green}}

# A range covers its members.
missing:
  request: {method: GET, url: "https://shop.example/products/2"}
  response: {status: 404}

# The answer to HEAD has no body, whatever is declared.
head:
  request: {method: HEAD, url: "https://shop.example/products/1"}
  response: {status: 200, headers: {content-type: application/json}}
