"""The rule language, in the order of its steps.

parser.py turns text into the trees of syntax.py. clauses.py applies defaults. declarations.py compiles each
rule with expressions.py and messages.py. The compiled code calls runtime.py.
"""
