"""Turns what people have (state dumps, manifests, queue configs) into a scenario.

Each folder reads one kind of source and adds to a `Draft`. `importing.py` lists them.
"""
