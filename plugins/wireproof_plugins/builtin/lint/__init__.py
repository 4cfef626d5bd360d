"""The parts of one contract, as subjects."""
