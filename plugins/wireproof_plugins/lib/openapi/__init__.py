"""Swagger 2.0 and OpenAPI 3.x as one model, and the facts that it gives about a message."""
