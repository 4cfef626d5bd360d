"""The built-in plugins. Each has one entry point, and none imports another."""
