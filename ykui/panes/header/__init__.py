"""The top line: what is open, where it stands, and whether it matches its golden."""
