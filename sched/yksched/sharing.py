"""What a checkpoint does with each part of a run's state: it copies the part, or shares it."""

from typing import Generic, TypeVar

from mypy_extensions import mypyc_attr

T = TypeVar("T")


@mypyc_attr(serializable=True)
class Copyable:
    """Once it is compiled, a plain class can be pickled or copied only if it derives from this one."""

    __slots__ = ()


class Shared(Copyable, Generic[T]):
    """A part that all copies share. Nothing may change its `value`."""

    def __init__(self, value: T) -> None:
        self.value = value
