"""A scenario's key is declared once, on its field in the model. Reading, writing and the list of keys follow."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

import attrs

from yksched.reading.document import Data
from yksched.reading.fields import Fields

T = TypeVar("T")
D = TypeVar("D")

_EMPTY: tuple[object, ...] = ("", [], {})


class Form(Generic[T]):
    """How a value is read from its key, and written as plain data. `read` gives None for one that is wrong."""

    def __init__(self, read: Callable[[Fields, str], T | None], write: Callable[[T], Any]) -> None:
        self.read = read
        self.write = write


def scalar(parse: Callable[[str], T], write: Callable[[T], Any] = lambda value: value) -> Form[T]:
    return Form(lambda fields, name: fields.scalar(name, fields.given[name], parse, None), write)


def list_of(parse: Callable[[str], T]) -> Form[tuple[T, ...]]:
    return Form(lambda fields, name: fields.each(name, parse), lambda values: [str(value) for value in values])


def section(cls: type[T]) -> Form[T]:
    """A mapping with the keys of this class, which must all be regular."""
    return Form(partial(read_section, cls), lambda value: keys_of(cls).write(value, {}))


def read_section(cls: type[T], owner: Fields, name: str) -> T:
    keys = keys_of(cls)
    return cls(**keys.read(owner.section(name, keys.names)))


def key(
    form: Form[T], *, default: D, name: str = "", required: bool = False, always: bool = False, written_after: str = ""
) -> T | D:
    """Declare a field that a scenario's file gives under its own name, or under `name`.

    `default` also stands in for a value that is wrong, or `required` and missing, so that reading can go on.
    Keys are written in the order of their fields, or straight after the key `written_after`.
    A value that is empty or the default is left out, unless it is `required` or `always` written.
    """
    declared: T | D = _field(_Key(name, "", form, default, required, always or required, written_after))
    return declared


def irregular_key(*names: str, default: Any, always: bool = False, written_after: str = "") -> Any:
    """Declare a field that has its own code for reading and writing. It may stand for several keys."""
    return _field(*(_Key(name, "", None, default, False, always, written_after) for name in names or ("",)))


class _Key(NamedTuple):
    name: str
    attribute: str
    form: Form[Any] | None
    default: Any
    required: bool
    always: bool
    written_after: str


def _field(*keys: _Key) -> Any:
    default = keys[0].default
    return attrs.field(
        default=attrs.Factory(dict) if isinstance(default, dict) else default,
        converter=tuple if isinstance(default, tuple) else None,  # Compiled code would refuse a user's list.
        metadata={_Key: keys},
    )


class Keys:
    """The keys of one kind of mapping, in the order in which they are written."""

    def __init__(self, keys: Iterable[_Key]) -> None:
        self._keys = tuple(keys)
        self.names = tuple(each.name for each in self._keys)
        self._required = [each.name for each in self._keys if each.required]
        self._readers = {each.name: (each.attribute, each.form.read) for each in self._keys if each.form}
        self._writers = [(each.name, each.attribute, each.form, each.default, each.always) for each in self._keys]

    def starting_at(self, name: str) -> Keys:
        return Keys(self._keys[self.names.index(name) :])

    def read(self, fields: Fields) -> dict[str, Any]:
        """The regular keys that are given, as arguments for the class."""
        fields.require(*self._required)
        arguments = {}
        for name in fields.given:
            if name in self._readers:
                attribute, read = self._readers[name]
                value = read(fields, name)
                if value is not None:
                    arguments[attribute] = value
        return arguments

    def write(self, model: object, written: Data) -> Data:
        """`written` has the data of each irregular key, and may overrule a regular one. None leaves a key out."""
        data = {}
        for name, attribute, form, default, always in self._writers:
            if name in written:
                value = written[name]
            else:
                value = getattr(model, attribute)
                if form is None or value is None or (not always and (value is default or value == default)):
                    continue
                value = form.write(value)
            if value is not None and (always or value not in _EMPTY):
                data[name] = value
        return data


def _collect_keys(model: Any) -> Keys:
    declared = [
        each._replace(name=each.name or field.name, attribute=field.name)
        for field in attrs.fields(model)
        for each in field.metadata.get(_Key, ())
    ]
    ordered = [each for each in declared if not each.written_after]
    for each in declared:
        if each.written_after:
            names = [other.name for other in ordered]
            ordered.insert(names.index(each.written_after) + 1, each)
    return Keys(ordered)


keys_of: Callable[[type], Keys] = cache(_collect_keys)
