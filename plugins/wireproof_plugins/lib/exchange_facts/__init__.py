"""The `exchange` subject: all that a pack of plain text can say about traffic."""
