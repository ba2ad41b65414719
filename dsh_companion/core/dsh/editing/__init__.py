"""Editing a v4 log in place.

`copying` writes the new log in one pass, and `invariants` checks it on the way. `hollowing` and `rewording` say which
lines change, in terms of `versions`. All of them see events as `facts`.
"""
