"""What `Fields` and `Item` share: the parsers of single values, the causes of common faults, and spelling hints.

A parser takes a scalar's text, and raises ValueError with the cause if the text is wrong.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice
from typing import Final

NOT_A_LIST: Final = "expected a list"
NOT_A_MAPPING: Final = "expected keys and values here"

_LONGEST_NAME: Final = 512
_FLAGS: Final = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE_NUMBER: Final = re.compile(r"[+-]?[0-9][0-9_]{0,30}")
# These keep the search for a close word quick, whatever the input is.
_LONGEST_WORD: Final = 100
_MOST_CANDIDATES: Final = 2000
_SHORTEST_KEY_WITH_TYPOS: Final = 4


def scalar_text(data: object) -> str:
    """The text that a parser gets. Null is empty."""
    if type(data) is str:
        return data
    if isinstance(data, dict | list):
        raise ValueError("expected a single value, not a list or mapping")
    if isinstance(data, bool):
        return str(data).lower()
    return "" if data is None else str(data)


def printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} holds a control or invisible character")
    return text


def name(text: str) -> str:
    """The name of a node, an app, a pod or a resource."""
    if not text:
        raise ValueError("a name cannot be empty")
    if len(text) > _LONGEST_NAME:
        raise ValueError(f"a name is longer than the limit of {_LONGEST_NAME} characters")
    if text != text.strip():
        raise ValueError(f"{text!r} begins or ends with a blank")
    return printable(text)


def flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError(f"'{text}' is not true or false")
    return _FLAGS[text.lower()]


def whole_number(lowest: int, highest: int = 2**31 - 1) -> Callable[[str], int]:
    """A parser for the numbers in this range, both ends included."""

    def parse(text: str) -> int:
        if not _WHOLE_NUMBER.fullmatch(text.strip()):
            raise ValueError(f"'{text}' is not a whole number")
        number = int(text)
        if not lowest <= number <= highest:
            raise ValueError(f"{text} is not between {lowest:,} and the limit of {highest:,}")
        return number

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"'{text}' is not one of {', '.join(choices)}")
        return text

    return parse


def unknown_key(key: str, known: Iterable[str]) -> str:
    """The cause, with the closest known key, or else all of them."""
    known = list(known)
    hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
    return f"unknown key '{key}'{hint}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the closest known word. It is empty if none is close."""
    from difflib import get_close_matches  # A scenario without faults starts sooner without it.

    close = get_close_matches(word.lower()[:_LONGEST_WORD], islice(known, _MOST_CANDIDATES), n=1)
    return did_you_mean(close[0]) if close else ""


def did_you_mean(word: str) -> str:
    return f"; did you mean '{word}'?"


@lru_cache(maxsize=10_000)
def is_typo(typed: str, key: str) -> bool:
    """Whether they differ only in case, or by one letter that is added, missing, wrong or out of place.

    It is stricter than `suggestion`, since it also has to tell a fault from a valid key that ykui does not know.
    """
    from difflib import SequenceMatcher

    longest = max(len(typed), len(key))
    if longest < _SHORTEST_KEY_WITH_TYPOS or abs(len(typed) - len(key)) > 1:
        return False
    blocks = SequenceMatcher(None, typed.lower(), key.lower()).get_matching_blocks()
    return sum(block.size for block in blocks) >= longest - 1
