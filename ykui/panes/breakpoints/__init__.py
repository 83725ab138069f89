"""The breakpoints that are set."""
