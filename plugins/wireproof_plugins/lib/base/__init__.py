"""Text, names, pointers and files: what every other library may use."""
