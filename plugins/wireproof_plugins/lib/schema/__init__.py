"""JSON Schema in every dialect that OpenAPI has used: reading it, validating a value, explaining a failure.

Reading a schema:

- `nodes` loads a contract's files and follows `$ref`s.
- `keywords` lists the keywords, and `dialects` rewrites older spellings of them as JSON Schema 2020-12.
- `model` links the results into a graph of `Schema` objects. `subtypes` finds what a discriminator selects.
- `outline` merges all that a schema's alternatives say about one place in a value.

Judging a value, in the order in which that happens:

1. `inspection` is the entry point. It first tries the schema from `fast_path`, which most values pass.
2. `validation` tests the rest against the schemas from `translation`, which `definitions` compiles once each.
   Both steps use the library in `compiled`, and `on_demand` gives it only the schemas that values reach.
3. `explanation` follows a failing value through `checks` to find each keyword that it breaks, and excuses
   the places where `contradictions` shows that no value could conform.
4. `breaches` puts those failures into words.
5. `properties` finds hidden and extra properties, using `children` to walk a value beside its schemas.
"""
