"""One model of JSON Schema for every dialect, and what reads it: validation, explanation and comparison."""
