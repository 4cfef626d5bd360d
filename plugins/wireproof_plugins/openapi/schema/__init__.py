"""Contract schemas: read in their own dialect, compiled lazily, and explained without quoting a value."""
