"""The rule language: text is parsed, typed and compiled to Python code objects."""
