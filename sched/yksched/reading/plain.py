"""Converts plain data (dicts, lists, text, numbers, booleans and None) to `Value` trees, and to tidy YAML.

A `Value` is what the YAML reader in document.py gives. It keeps a number or a boolean as text.
"""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from yksched.errors import InputError, Problem
from yksched.reading.document import MAX_DEPTH, NO_LINE, Value

Data = dict[str, Any]

LINE_WIDTH = 120
_TEXT_TAG = "tag:yaml.org,2002:str"
# PyYAML treats these as text, but YuniKorn's YAML library treats them as numbers. So they need quotes.
_NUMBER_IN_GO = re.compile(r"[+-]?(?:0o[0-7_]+|[0-9_.]+[eE][+-]?[0-9]+)")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")  # At most 15 digits, which a float can hold exactly.


def value_of(data: Any, file: str, depth: int = 1) -> Value:
    """The tree that reading the same data as JSON would give. It has no lines."""
    if depth > MAX_DEPTH:
        raise InputError(Problem(file, f"is nested deeper than the limit of {MAX_DEPTH} levels"))
    if isinstance(data, str):
        return Value(data, NO_LINE, '"')  # The last argument marks it as text in quotes.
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
    """The text as an int if it is a plain whole number, so that YAML writes it without quotes. Otherwise the text."""
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    return text


def without_empty(data: Data) -> Data:
    """A copy without the keys whose value is None or empty. 0 and False are kept."""
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}


def yaml_text(data: Any) -> str:
    """YAML with the keys in their order. A list or a mapping that holds only single values goes on one line."""
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=LINE_WIDTH, allow_unicode=True
    )


class _Dumper(yaml.CSafeDumper):
    """Writes no anchors, and quotes all text that could be read as a number, a boolean or null."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    if _NUMBER_IN_GO.fullmatch(text):
        return yaml.ScalarNode(_TEXT_TAG, text, style="'")
    return yaml.ScalarNode(_TEXT_TAG, text)


_Dumper.add_representer(str, _represent_text)
