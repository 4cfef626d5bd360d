"""Swagger 2.0 and OpenAPI 3: loading a contract, routing a request, and checking the parts of a message.

Loading a contract:

- `sources` says where its bytes come from, and `overlays` amends them.
- `contract` lists its operations. `openapi3`, `swagger2` and `security` read what each one declares into
  the classes of `model`.
- `specification` knows the fields of every object, and `lost_fields` finds those that a typo switched off.
- `site_names` gives the places in it readable names.

Finding the operation that a request calls:

- `routing` is the entry point. It matches one of the `servers`, and then looks in the index from `paths`.
- `templates` parses path templates. `routes` lists the routes, and chooses when several match.
- `near_routes` finds what an unmatched request probably meant.
- `expressions` works out the URL of a callback.

Checking a message, by turning each part into a JSON value for the schema library:

- `parameters` checks parameters and headers. `styles` parses their text, and `coercion` gives it JSON types.
- `media` picks the declared media type, and `bodies` checks the body, with `forms`, `xml_bodies` and
  `yaml_bodies`.
- `credentials` tells whether a security scheme's credential was sent.
"""
