openapi: 3.1.0
info: {title: Shop, version: "1"}
servers: [{url: "https://shop.example/v1"}]
paths:
  /items/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      responses:
        "200": &item
          description: An item
          content: &price
            application/json:
              schema: {type: object, required: [price], properties: {price: {type: number}}}
    put:
      requestBody: {required: true, content: *price}
      responses: {"200": *item}
  /old:
    get:
      responses:
        "302": {description: Moved, content: {"*/*": {}}}
  /stream:
    get:
      responses: {"200": *item}
  /me:
    get:
      security: [{token: []}]
      responses: {"200": *item}
  /logout:
    post:
      responses:
        "204": {description: Done}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
