openapi: 3.1.0
info: {title: Library, version: "1"}
servers:
  - url: https://api.library.example
paths:
  /loans:
    get:
      parameters:
        - {name: limit, in: query, schema: {type: integer, maximum: 50}}
      responses:
        "200":
          description: The loans.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Loan"}}
        "400": {description: A bad query.}
    post:
      responses:
        "201": {$ref: "#/components/responses/Loan"}
        "409": {description: The book is on loan.}
  /loans/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      responses:
        "200": {$ref: "#/components/responses/Loan"}
components:
  responses:
    Loan:
      description: One loan.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Loan"}
  schemas:
    Loan:
      type: object
      properties:
        state: {enum: [open, overdue, returned]}
        renewed_at: {type: string, format: date-time}
        returned_at: {type: string, format: date-time}
        fine: {type: number}
