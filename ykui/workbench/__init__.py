"""The logic and the output of `ykui shrink` and `ykui fuzz`, and what the pytest plugin does."""
