"""The running DSH: whether it is there, and the bridge into it."""
