"""Settings from `wireproof.yaml` and the environment."""
