"""The subjects that a contract gives by itself, for `lint` and for any run that has a contract.

`building` is the entry point. `objects` walks the contract, and `subjects` and `records` list the facts.
`document`, `declarations` and `schemas` describe what is written, and `parts` lists what is wrong with it,
with the help of `operation_defects` and `samples`.

A *defect* is a mistake that keeps `drift` from reading a part of the contract. A *flaw* is any other
departure from the specification, which `flaws` and `relations` find. A *sample* is an example or a default.
"""
