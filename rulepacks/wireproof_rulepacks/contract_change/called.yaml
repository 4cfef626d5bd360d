# Nothing changes. The traffic calls one of the two operations, and cannot show who takes the webhook.
old:
  openapi: 3.1.0
  servers: [{url: "https://shop.example"}]
  paths:
    /health: {get: {responses: {"204": {description: Up}}}}
    /status: {get: {responses: {"204": {description: Up}}}}
  webhooks:
    down: {post: {responses: {"202": {description: Queued}, "204": {description: Noted}}}}
new:
  openapi: 3.1.0
  servers: [{url: "https://shop.example"}]
  paths:
    /health: {get: {responses: {"204": {description: Up}}}}
    /status: {get: {responses: {"204": {description: Up}}}}
  webhooks:
    down: {post: {responses: {"202": {description: Queued}, "204": {description: Noted}}}}
traffic:
  health:
    request: {method: GET, url: "https://shop.example/health"}
    response: {status: 204}
