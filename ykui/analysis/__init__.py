"""Judgements on whole configs and runs: traps, and differences."""
