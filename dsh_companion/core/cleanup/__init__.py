"""Deleting sessions and reclaiming space."""
