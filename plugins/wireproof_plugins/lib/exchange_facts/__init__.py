"""The `exchange` subject, with which a pack can judge traffic and needs no Python or contract."""
