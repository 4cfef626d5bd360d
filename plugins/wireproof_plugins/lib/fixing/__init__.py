"""The interface of fixers: a fixer is given a `Case`, and returns an `Edit` to the contract."""
