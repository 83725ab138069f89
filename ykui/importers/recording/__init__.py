"""Turns a recording of a real cluster into a scenario."""
