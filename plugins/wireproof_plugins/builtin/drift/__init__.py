"""The commands `drift`, `analyze` and `show`, which compare recorded traffic with an OpenAPI contract."""
