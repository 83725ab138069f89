"""Makes a scenario of what happened in a real cluster, and measures how well its replay agrees."""
