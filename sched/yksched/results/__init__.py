"""The results of a run: waits, usage, outcomes and lost work."""
