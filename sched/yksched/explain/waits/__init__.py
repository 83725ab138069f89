"""Where the waiting went: the wait of every pod, split by its cause at each time."""
