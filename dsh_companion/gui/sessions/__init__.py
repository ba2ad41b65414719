"""The list of sessions, and the pane beside it."""
