"""Reads the parts of Kubernetes objects that scheduling depends on, as the API server and the shim read them."""
