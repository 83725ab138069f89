"""Scenarios and queue configs, read from files into frozen classes."""
