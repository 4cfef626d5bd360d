"""`drift` and `analyze`: recorded traffic beside an OpenAPI contract."""
