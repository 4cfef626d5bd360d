"""The subjects that a contract gives by itself, for `lint` and for any run that has a contract."""
