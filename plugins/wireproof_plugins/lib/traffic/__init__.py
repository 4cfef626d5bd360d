"""Recorded HTTP traffic: reading it, and sharing it out between workers."""
