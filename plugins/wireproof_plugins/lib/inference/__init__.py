"""Infers operations and schemas from traffic, for `learn` and `fix`.

`values` reads each value into a profile (`profiles`), and `calls` sums up each exchange with those. A
`Learner` files the exchanges in a `path_tree`. At the end of the run, `templates` and `path_variables` turn
the tree into path templates, and `writing` and `schemas` write the operations as OpenAPI.
"""
