"""Marks a part of a run's state that never changes, so that checkpoints share it instead of copying it."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Shared(Generic[T]):
    """Nothing may change its `value`."""

    def __init__(self, value: T) -> None:
        self.value = value
