contract:
  openapi: 3.0.3
  info: {title: Shop, version: "1"}
  servers: [{url: "https://shop.example"}]
  paths:
    /orders:
      post:
        requestBody:
          content: {application/json: {schema: {type: object}}}
        responses:
          "201":
            description: Placed
            content: {application/json: {schema: {type: object}}}
      options:
        requestBody:
          content: {application/json: {schema: {}}}
        responses:
          default: {description: Allowed}

place:
  request:
    method: POST
    url: https://shop.example/orders
    headers: {content-type: application/json}
    body: {quantity: 2}
  response:
    status: 201
    headers: {content-type: application/json}
    body: {id: 7}
