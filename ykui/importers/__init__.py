"""Turns what people have (state dumps, manifests, queue configs, histories) into a scenario.

Each folder reads one kind of source and adds to a `Draft`. `registry.py` lists them.
"""
