"""Libraries. They have no hooks, and each imports only those below it; docs/architecture.md has the order."""
