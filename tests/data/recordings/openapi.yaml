openapi: 3.1.0
info: {title: Kettles, version: "1"}
servers: [{url: /v1}]
security: [{bearer: [], key: []}]
paths:
  /kettles/{id}:
    get:
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {$ref: "#/components/parameters/Key"}
      responses:
        "200": {$ref: "#/components/responses/Kettle"}
  /kettles:
    post:
      parameters:
        - {$ref: "#/components/parameters/Key"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, secret]
              properties:
                name: {type: string}
                secret: {type: string, minLength: 12}
      responses:
        "201": {$ref: "#/components/responses/Kettle"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    key: {type: apiKey, in: query, name: api_key}
  parameters:
    Key: {name: api_key, in: query, required: true, schema: {type: string, pattern: "^[a-f]{6}$"}}
  responses:
    Kettle:
      description: A kettle
      content:
        application/json:
          schema:
            type: object
            required: [name, volume]
            properties:
              name: {type: string}
              volume: {type: number}
