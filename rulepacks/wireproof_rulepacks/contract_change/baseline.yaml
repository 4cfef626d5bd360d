# The new contract only adds, loosens, tightens and respells. It renames a variable, moves a schema behind
# a $ref, and goes from 3.0 to 3.1.
old:
  openapi: 3.0.3
  servers: [{url: "https://shop.example/v1"}]
  paths:
    /health:
      get: {responses: {"204": {description: Up}}}
    /orders:
      post:
        operationId: placeOrder
        parameters:
          - {name: notify, in: query, schema: {type: boolean, default: true}}
          - {name: batch, in: query, schema: {type: integer}}
        requestBody:
          required: true
          content:
            application/json:
              schema:
                type: object
                required: [sku]
                properties:
                  sku: {type: string, maxLength: 20}
        responses:
          "201": {description: Placed}
    /orders/{id}:
      get:
        parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
        responses:
          "200":
            description: The order
            content:
              application/json:
                schema:
                  type: object
                  properties:
                    state: {type: string, enum: [open, sent, lost]}
                    note: {type: string, nullable: true}
new:
  openapi: 3.1.0
  servers: [{url: "https://shop.example"}]
  paths:
    /v1/health:
      get: {responses: {"204": {description: Up}}}
    /v1/orders:
      post:
        operationId: placeOrder
        parameters:
          - {name: notify, in: query, schema: {type: boolean, default: true}}
          - {name: batch, in: query, schema: {type: string}}
          - {name: coupon, in: query, schema: {type: string}}
        requestBody:
          required: true
          content:
            application/json:
              schema:
                type: object
                required: [sku]
                properties:
                  sku: {type: string, maxLength: 40}
                  gift: {type: boolean}
        responses:
          "201": {description: Placed}
          "202": {description: Queued}
    /v1/orders/{number}:
      get:
        parameters: [{name: number, in: path, required: true, schema: {type: integer}}]
        responses:
          "200":
            description: The order
            content:
              application/json:
                schema: {$ref: "#/components/schemas/Order"}
  components:
    schemas:
      Order:
        type: object
        properties:
          state: {type: string, enum: [open, sent]}
          note: {type: [string, "null"]}
