"""Turns state dumps, manifests, queue configs and histories into a scenario. Start at `importing`."""
