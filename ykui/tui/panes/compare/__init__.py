"""The Compare view: a run beside its golden or another run, or two trace files."""
