# Near misses: a literal path beside a template, a schema that is false on purpose, a property that is
# named like a keyword, an example that lacks a readOnly property, and one that is written as on the wire.
openapi: 3.1.0
info: {title: Shop, version: "1"}
security: [{key: []}]
paths:
  /orders:
    post:
      operationId: placeOrder
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
            example: {quantity: 2}
      responses:
        "201": {description: Placed}
  /orders/latest:
    get:
      parameters:
        - {name: ids, in: query, explode: false, example: "1,2", schema: {type: array, items: {type: integer}}}
      responses:
        "204": {description: None}
  /orders/{id}:
    get:
      operationId: getOrder
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses:
        "200":
          description: The order
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  schemas:
    Order:
      type: object
      required: [id, quantity]
      properties:
        id: {type: integer, readOnly: true}
        quantity: {type: integer, minimum: 1, default: 1, examples: [2]}
        requires: {type: string}
        legacy: false
