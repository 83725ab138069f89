"""Scenarios: a cluster, a workload and what happens to them."""
