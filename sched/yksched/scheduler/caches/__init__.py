"""Shortcuts that reach the decisions and the tried counts of the plain rules with less work."""
