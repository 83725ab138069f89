"""Reads other programs' JSON and YAML, so that each error can name the place of the wrong value."""

from ykui.importers.items.item import Item, is_slip
from ykui.importers.items.json_text import MAX_JSON_BYTES
from ykui.importers.items.source import Source

__all__ = ["MAX_JSON_BYTES", "Item", "Source", "is_slip"]
