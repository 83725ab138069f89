"""Turns the simulator's reasons into sentences. Plain text only, so the app and the command line share it."""
