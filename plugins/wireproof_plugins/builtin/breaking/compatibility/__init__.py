"""Decides whether a change of schema breaks a receiver, by a proof that it does not or a counterexample."""
