"""Nodes that do not exist yet: those of the option --nodes."""
