"""What came of a run: waits, usage and preemptions."""
