"""`fix`: edits a contract to match what its server does, and proves each edit."""
