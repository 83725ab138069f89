"""Everything around the scheduler: the clock, what Kubernetes does with pods, and going back in time."""
