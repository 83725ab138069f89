"""Spark's event logs, which its history server reads. Each tells of one job: its settings, and its executors' lives."""
