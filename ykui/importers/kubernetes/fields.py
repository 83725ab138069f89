"""Makes sure that the user is told of each field of a spec that the import ignores.

Each reader declares the fields that it knows, and calls `report_others`. The import then lists the rest as left out.
"""

from ykui.importers.items import Item
from ykui.importers.notes import Notes

# A field with one of these values says nothing, so it is not reported.
_NO_EFFECT: tuple[object, ...] = (None, "", [], {}, "false")


class KnownFields:
    """The fields of one mapping: those that are `read`, and the `harmless` ones, which do not affect scheduling.

    Each is given as one text, with spaces between the names.
    """

    def __init__(self, read: str, harmless: str = "") -> None:
        self._names = frozenset(read.split() + harmless.split())

    def report_others(self, item: Item, notes: Notes, subject: str) -> None:
        """Lists every other field of the mapping `item` as left out. `subject` is the object that the remark names."""
        if isinstance(item.data, dict) and self._names.issuperset(item.data):
            return
        for name, field in item.entries().items():
            says_nothing = field.data is False or field.data in _NO_EFFECT  # In Python 0 == False, and 0 does count.
            if name not in self._names and not says_nothing:
                notes.omit(f"The field {_dotted_path(field)}, which ykui does not read", subject)


def _dotted_path(field: Item) -> str:
    """The keys from the object down to the field, such as spec.template.spec.hostname."""
    keys = [step for step in field.path if isinstance(step, str)]
    while keys[0] == "items" and len(keys) > 1:  # A list of objects, such as a PodList, holds them under `items`.
        del keys[0]
    return ".".join(keys)
