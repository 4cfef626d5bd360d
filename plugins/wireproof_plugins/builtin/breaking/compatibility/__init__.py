"""Decides whether a change of schema breaks a receiver, by a proof that it does not or a counterexample.

The sender is whoever writes the value: the old client for a request, and the new server for a response. A
`Channel` says which, and whether the value travels as JSON or as text. A `ValueSet` is the values of one JSON
type that a schema admits; `number` there means a number that is not whole. Its `pieces` are the keywords
whose effect is worked out, and `opaque` has the others, such as `not`.
"""
