"""Turns an exchange and a contract into the subjects that rules judge."""
