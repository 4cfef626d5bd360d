"""The command `fix`, which edits a contract to match what its server does. Start reading at `loop`."""
