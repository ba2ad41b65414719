"""The command line: wording and exit codes only."""
