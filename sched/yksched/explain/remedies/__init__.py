"""Remedies: changes that were tried on a copy of the run, and that really start a waiting pod sooner."""

from yksched.explain.remedies.results import Remedies, Remedy
from yksched.explain.remedies.search import DEFAULT_BUDGET, RemedySearch, find_remedies

__all__ = ["DEFAULT_BUDGET", "Remedies", "Remedy", "RemedySearch", "find_remedies"]
