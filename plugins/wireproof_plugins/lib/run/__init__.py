"""A run on traffic, in three stages: `setup`, `observe` and `conclude`. `pipeline.run` joins them."""
