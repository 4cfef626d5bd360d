"""`audit`: recorded traffic with no contract."""
