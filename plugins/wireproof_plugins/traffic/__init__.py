"""Recorded HTTP traffic: reading it, and surveying it in shards."""
