"""HTTP itself, with no contract or recorder in mind: exchanges, headers, bodies and secrets."""
