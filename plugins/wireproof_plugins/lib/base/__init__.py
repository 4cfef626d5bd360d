"""Helpers for text, names, JSON and files, which every other library may use."""
