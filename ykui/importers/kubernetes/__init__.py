"""Kubernetes objects, read as the API server, the operators and YuniKorn's shim read them.

The way of an object: `kinds.py` names its reader, the reader gives its `Pods`, and `apps.py` gathers those into apps.
"""
