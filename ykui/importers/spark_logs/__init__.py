"""Imports Spark's event logs. A log has the settings of one job, and the start and the end of each executor."""
