"""DSH's files, and the only code that knows their formats."""
