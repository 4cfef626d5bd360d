"""The command line, and the commands that are about rules."""
