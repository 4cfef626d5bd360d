"""`drift`, `analyze` and `show`: recorded traffic beside an OpenAPI contract."""
