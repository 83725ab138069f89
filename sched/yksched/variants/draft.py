"""A scenario while overrides are applied to it, and what the path of an override leads to.

An *override* is a path and a new value, such as `nodes.gpu.count` and `8`. The path leads to a `Target`.
`with_overrides` lets each target change one `Draft`, and then makes the new scenario from the draft.
"""

from collections.abc import Callable, Collection
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from yksched.config.editing import ConfigEditor
from yksched.reading.fields import suggestion
from yksched.scenario.model import Scenario


class Draft:
    """Collects the changes. They are validated together, because one may be valid only with another."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.nodes = list(scenario.nodes)
        self.rules = scenario.rules
        self.load = Fraction(1)  # The factor for the number of apps.
        self.config_is_edited = False

    @cached_property
    def config(self) -> ConfigEditor:
        """The editor of the queue config. It is made at first use, and from then on the config counts as edited."""
        self.config_is_edited = True
        return ConfigEditor(self._scenario.rollout or self._scenario.config)


class Target(NamedTuple):
    """A setting that can be overridden."""

    parse: Callable[[str], Any]  # It raises ValueError with the cause.
    apply: Callable[[Draft, Any], None]  # It gets what `parse` returned.


def unknown(kind: str, word: str, known: Collection[str]) -> ValueError:
    """The error for a part of a path that does not exist."""
    hint = suggestion(word, known)
    if not hint and known:
        hint = f"; there are {', '.join(sorted(known)[:12])}"  # Only the first 12, to keep the message short.
    return ValueError(f"there is no {kind} '{word}'{hint}")


def resource_named(name: str, scenario: Scenario) -> str:
    """Return the name if it is vcore, memory, pods, or a resource that some node has. Otherwise raise ValueError.

    Any other name is probably a typing mistake, because a limit on that resource would change nothing.
    """
    known = {"vcore", "memory", "pods"}
    for group in scenario.all_nodes:
        known.update(group.capacity)
    if name == "cpu":
        raise ValueError("YuniKorn calls that resource vcore; did you mean 'vcore'?")
    if name not in known:
        raise unknown("resource", name, known)
    return name


def whole_number(text: str) -> int:
    """Parse a number of at most 9 digits."""
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ValueError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def decimal(text: str) -> Fraction:
    """Parse a number such as 1.5 exactly. It may have at most 15 digits, and no sign."""
    whole, _, decimals = text.partition(".")
    digits = whole + decimals
    if not (digits.isascii() and digits.isdigit() and len(digits) < 16):
        raise ValueError(f"'{text}' is not a number, such as 2 or 1.5")
    return Fraction(int(digits), 10 ** len(decimals))
