"""Reads the times in Kubernetes objects, such as a pod's `creationTimestamp`."""

from datetime import UTC, datetime


def timestamp_ms(timestamp: str) -> int:
    """Milliseconds since 1970, for a text such as 2026-03-04T09:30:00Z. With no zone it is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(timestamp)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return int(moment.timestamp() * 1000)
