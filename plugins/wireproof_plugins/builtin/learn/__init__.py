"""`learn`: a first contract, drafted from traffic."""
