"""The one road that every change takes: claim, recheck, journal, act, tell DSH, receipt."""
