"""All that meets the outside: readers, probes, report formats and commands."""
