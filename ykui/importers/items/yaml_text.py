"""Turns parsed YAML into plain data, as kubectl does.

`Source` calls it, so that the importers get the same dicts and lists from YAML as from JSON.
"""

import re
from typing import Any

from attrs import frozen

from yksched.reading import Value

_OTHER_BASE = re.compile(r"0(?:[0-7_]{1,30}|o[0-7_]{1,30}|x[0-9a-fA-F_]{1,20}|b[01_]{1,64})")


class OtherBaseNumber(str):
    """An unquoted whole number that is not decimal. For kubectl, 010 is 8 and 0x10 is 16.

    It stays text, because it may also be a name or the value of a label.
    """

    def as_decimal(self) -> str:
        digits = self.replace("_", "")
        if digits.isdecimal():
            return str(int(digits, 8))
        return str(int(digits, 0))


@frozen
class RepeatedKey:
    """A key that one mapping has twice. The last value counts."""

    key: str
    line: int


def plain_data(value: Value, repeated: list[RepeatedKey]) -> Any:
    """The value as dicts, lists, text and None, without line numbers.

    Each key that a mapping has twice is added to `repeated`, except YAML's merge key (<<), which may repeat.
    """
    data = value.data
    if isinstance(data, dict):
        repeated += [RepeatedKey(each.key, each.line) for each in value.repeats if each.key != "<<"]
        return {key: plain_data(inner, repeated) for key, inner in data.items()}
    if isinstance(data, list):
        return [plain_data(inner, repeated) for inner in data]
    # `style` is the text's quote or block sign, such as " or |. Only a text without one can be a number.
    if data and data[0] == "0" and not value.style and _OTHER_BASE.fullmatch(data):
        return OtherBaseNumber(data)
    return data
