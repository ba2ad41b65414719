"""Reading a session's history, and editing it reversibly."""
