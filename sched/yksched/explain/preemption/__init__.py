"""Why preemption has not helped a waiting pod."""
