"""Lists the kinds of subject that a contract gives by itself. Naming them imports nothing else."""

LINT_SUBJECTS = {
    f"contract_{name.lower()}": f"Contract{name}"
    for name in ("Document", "Part", "Operation", "Parameter", "Response", "Property", "Schema")
}
"""Each kind, with the name of its class in subjects.py."""
