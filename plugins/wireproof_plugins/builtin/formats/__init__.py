"""The report formats for CI systems and browsers. Each is a function from a `Report` to text."""
