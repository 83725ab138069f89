"""Imports Kubernetes manifests: `kinds` finds the reader of each object, and `apps` gathers their pods into apps."""
