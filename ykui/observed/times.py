"""Wall-clock times as YuniKorn writes them."""

from yksched.reading.items import Item
from yksched.units import SECOND


def read_time(nanoseconds: Item) -> int:
    return nanoseconds.number(lowest=-(2**63)) // 10**6


def whole_seconds(at: int) -> int:
    return at - at % SECOND
