"""Gathers the pods of all objects into YuniKorn's apps."""
