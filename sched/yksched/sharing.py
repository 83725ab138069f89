"""Marks a part of a run's state that never changes, so that checkpoints share it and do not copy it."""

from typing import Generic, TypeVar

from attrs import frozen

T = TypeVar("T")


@frozen(eq=False)
class Shared(Generic[T]):
    """A wrapper for such a part. Nothing may change its `value`."""

    value: T
