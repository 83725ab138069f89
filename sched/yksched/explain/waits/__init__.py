"""Where the waiting went: every pod's wait, split by what held it at each time."""
