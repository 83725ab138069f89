"""Reads the JSON in an annotation as strictly as the shim, which is written in Go. A refusal is an InputError."""

import json

from yksched.reading.items import Item


def parse_annotation(text: str) -> Item:
    """The annotation's JSON, or an absent item if it is empty."""
    nowhere = Item.of(None, "")
    try:
        return nowhere.holding(json.loads(text or "null"))
    except (ValueError, RecursionError):
        raise nowhere.fault("not valid JSON") from None


def with_keys(item: Item, *keys: str) -> Item:
    """The mapping with these keys spelt as here, since Go ignores the case of a JSON key."""
    proper = {key.lower(): key for key in keys}
    return item.holding({proper.get(key.lower(), key): value.data for key, value in item.entries().items()})


def require_text(item: Item) -> Item:
    if item and not isinstance(item.data, str):
        raise item.fault("must be text in quotes")
    return item


def require_texts(item: Item) -> Item:
    for value in item.entries().values():
        require_text(value)
    return item


def require_whole_number(item: Item) -> Item:
    if type(item.required().data) is not int:
        raise item.fault("must be a whole number without quotes")
    return item
