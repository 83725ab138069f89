"""Reads the times in Kubernetes objects, such as a pod's `creationTimestamp`."""

from datetime import datetime


def timestamp_ms(timestamp: str) -> int:
    """Milliseconds since 1970, for a text such as 2026-03-04T09:30:00Z. Raises ValueError."""
    return int(datetime.fromisoformat(timestamp).timestamp() * 1000)
