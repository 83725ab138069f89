"""User and group limits."""
