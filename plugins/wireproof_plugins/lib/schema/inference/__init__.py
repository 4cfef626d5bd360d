"""Infers schemas from values: `samples` reads them into `profiles`, and `writer` spells those out."""
