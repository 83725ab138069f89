"""The clock that drives a run, and going back in time."""
