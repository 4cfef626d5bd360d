"""The command `learn`, which drafts a first contract from traffic."""
