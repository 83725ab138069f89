"""Quota preemption as release 1.8 first had it. Its smaller differences are switches in quota.py."""
