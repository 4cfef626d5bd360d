"""Report formats: functions from the one report model to text."""
