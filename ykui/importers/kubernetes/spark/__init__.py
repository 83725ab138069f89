"""Spark on Kubernetes. Each way to submit a job comes down to a `Submission`, of which Spark makes the pods."""
