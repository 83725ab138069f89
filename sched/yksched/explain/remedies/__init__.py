"""Remedies: changes that were tried on a copy of the run, and that really start a waiting pod or app sooner."""
