"""The three kinds of preemption: between queues, for a required node, and after a quota cut."""
