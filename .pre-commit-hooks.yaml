# Both hooks take their contracts from wireproof.yaml. They run for any YAML or JSON file, since a $ref may lead to it.
- id: wireproof-lint
  name: wireproof lint
  description: Find mistakes in an OpenAPI contract.
  entry: wireproof lint
  language: python
  types_or: [yaml, json]
  pass_filenames: false
- id: wireproof-breaking
  name: wireproof breaking
  description: Fail if a change to an OpenAPI contract would break a client.
  entry: wireproof breaking
  args: [--base, HEAD]
  language: python
  types_or: [yaml, json]
  pass_filenames: false
