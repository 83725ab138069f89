"""Marks a part of a run's state that never changes, so that checkpoints share it and do not copy it."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Shared(Generic[T]):
    """A wrapper for such a part, which engine/checkpoints.py recognises. Nothing may change its `value`."""

    def __init__(self, value: T) -> None:
        self.value = value
