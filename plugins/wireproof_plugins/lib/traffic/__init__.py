"""Recorded HTTP traffic: reading captures, writing them, and knowing what each recorder keeps."""
