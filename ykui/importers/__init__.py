"""Turns a user's files (state dumps, manifests, queue configs, histories) into a scenario.

Each importer reads one kind of source and adds to a `Draft`. `registry.py` lists the importers.
"""
