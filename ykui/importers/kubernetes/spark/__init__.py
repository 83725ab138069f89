"""Spark on Kubernetes. Each way to submit a job is read into a `Submission`, which makes the pods as Spark does."""
