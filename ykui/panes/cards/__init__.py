"""The row of sparklines."""
