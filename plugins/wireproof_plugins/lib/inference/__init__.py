"""Infers operations and schemas from traffic, for `learn` and `fix`.

`values` reads each value into a profile (`profiles`), and `calls` sums up each exchange with those. A
`Learner` files the exchanges in a `path_tree`. At the end of the run, `templates` and `path_variables` turn
the tree into path templates, and `writing` and `schemas` write the operations as OpenAPI.

A profile says what is true of all the values seen at one place, and holds none of them. A word in a path or
a key is either a name, which belongs to the API, such as `books`, or a value, which belongs to one call. A
call is refused if its status is 4xx, and otherwise served.
"""
