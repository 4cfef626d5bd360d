"""The fixers for the rules of the drift packs. Each proposes one edit for one cause of findings."""
