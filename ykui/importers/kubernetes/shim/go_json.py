"""Reads JSON inside an annotation as strictly as the shim, which is written in Go.

A value that the shim would refuse raises InputError. Each `require_` function returns its item if that is fine.
An `Item` wraps a JSON value, which is its `data`. It is false if the value is absent or null.
"""

import json

from ykui.importers.items import Item, Source


def parse_annotation(text: str) -> Item:
    """The annotation's JSON as an item. An empty annotation gives an absent item."""
    # An item needs a source and a path, so this one has an empty source and the path of a first document.
    # `by_hand=False` turns off the check for typing mistakes in keys. `holding` gives a copy with other data.
    nowhere = Item(None, Source("", b"", by_hand=False), (0,))
    try:
        return nowhere.holding(json.loads(text or "null"))
    except (ValueError, RecursionError):
        raise nowhere.fault("not valid JSON") from None


def with_keys(item: Item, *keys: str) -> Item:
    """The mapping, with each of these keys spelt as given here. Go ignores upper and lower case in a JSON key."""
    proper = {key.lower(): key for key in keys}
    return item.holding({proper.get(key.lower(), key): value.data for key, value in item.entries().items()})


def require_text(item: Item) -> Item:
    if item and not isinstance(item.data, str):
        raise item.fault("must be text in quotes")
    return item


def require_texts(item: Item) -> Item:
    """A mapping whose values are all text."""
    for value in item.entries().values():
        require_text(value)
    return item


def require_whole_number(item: Item) -> Item:
    if type(item.required().data) is not int:
        raise item.fault("must be a whole number without quotes")
    return item
