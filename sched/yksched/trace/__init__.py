"""Traces: reading, writing and comparing lists of decisions."""
