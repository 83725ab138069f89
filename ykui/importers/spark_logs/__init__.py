"""Imports Spark's event logs. A log has the settings of one job, its executors and its tasks."""
