"""Plain data (dicts, lists, text, numbers, flags and None), to `Value` trees and to tidy YAML."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from yksched.errors import InputError, Problem
from yksched.reading.document import MAX_DEPTH, NO_LINE, Value

Data = dict[str, Any]

LINE_WIDTH = 120
_TEXT_TAG = "tag:yaml.org,2002:str"
# PyYAML takes these for text, but YuniKorn's YAML library takes them for numbers.
_NUMBER_IN_GO = re.compile(r"[+-]?(?:0o[0-7_]+|[0-9_.]+[eE][+-]?[0-9]+)")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def value_of(data: Any, file: str, depth: int = 1) -> Value:
    """The tree that reading the same data as JSON would give. It has no lines."""
    if depth > MAX_DEPTH:
        raise InputError(Problem(file, f"is nested deeper than the limit of {MAX_DEPTH} levels"))
    if isinstance(data, str):
        return Value(data, NO_LINE, '"')
    if data is None:
        return Value(None, NO_LINE)
    if isinstance(data, bool):
        return Value(str(data).lower(), NO_LINE)
    if isinstance(data, int | float):
        return Value(str(data), NO_LINE)
    if isinstance(data, list | tuple):
        return Value([value_of(item, file, depth + 1) for item in data], NO_LINE)
    if isinstance(data, Mapping):
        return Value({str(key): value_of(item, file, depth + 1) for key, item in data.items()}, NO_LINE)
    raise InputError(Problem(file, f"holds a {type(data).__name__}, which is not plain data"))


def number_or_text(text: str) -> int | str:
    """A whole number if it would be written as the same text, so that it needs no quotes."""
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    return text


def without_empty(data: Data) -> Data:
    """The keys that have a value. A zero and a false flag are values."""
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}


def yaml_text(data: Any) -> str:
    """YAML with the keys in their order. A list or a mapping that holds only single values goes on one line."""
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=LINE_WIDTH, allow_unicode=True
    )


class _Dumper(yaml.CSafeDumper):
    """Writes no anchors, and quotes all text that could be taken for something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    if _NUMBER_IN_GO.fullmatch(text):
        return yaml.ScalarNode(_TEXT_TAG, text, style="'")
    return yaml.ScalarNode(_TEXT_TAG, text)


_Dumper.add_representer(str, _represent_text)
