"""Kubernetes objects, read as the API server, the operators and YuniKorn's shim would read them."""
