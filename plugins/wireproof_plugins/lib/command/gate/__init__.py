"""Which findings stop a build."""
