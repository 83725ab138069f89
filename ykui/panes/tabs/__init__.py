"""The row of tabs, with their counts and the breakpoints that are set."""
