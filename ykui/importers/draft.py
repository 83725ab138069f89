"""A scenario while it is being put together, with what must be said about it."""

from itertools import count
from typing import Any

from attrs import define, field

from yksched.scenario.model import AppGroup, NodeGroup
from ykui.text import Section, listing, sections


@define
class Notes:
    """Each remark is made once, with the things that it applies to."""

    assumed: dict[str, dict[str, None]] = field(factory=dict)
    left_out: dict[str, dict[str, None]] = field(factory=dict)

    def assume(self, remark: str, subject: str = "") -> None:
        self.assumed.setdefault(remark, {})[subject] = None

    def omit(self, remark: str, subject: str = "") -> None:
        self.left_out.setdefault(remark, {})[subject] = None

    def sections(self) -> tuple[Section, ...]:
        return sections(("Assumed", _lines(self.assumed)), ("Left out", _lines(self.left_out)))


def _lines(remarks: dict[str, dict[str, None]]) -> list[str]:
    about = {remark: listing([subject for subject in subjects if subject]) for remark, subjects in remarks.items()}
    return [f"{remark}: {subjects}." if subjects else f"{remark}." for remark, subjects in about.items()]


@define
class Draft:
    """Each node is a group of its own until the scenario is written. A config is bare data."""

    duration: int | None = None
    config: Any = None
    rollout: Any = None
    nodes: dict[str, NodeGroup] = field(factory=dict)
    apps: dict[str, AppGroup] = field(factory=dict)
    pod_names: set[str] = field(factory=set)
    notes: Notes = field(factory=Notes)

    def knows(self, node: str | None) -> bool:
        return node is None or node in self.nodes

    def claim_pod_name(self, *choices: str) -> str:
        """The first that no other pod has."""
        name = unused(
            next((each for each in choices if each and each not in self.pod_names), choices[-1]), self.pod_names
        )
        self.pod_names.add(name)
        return name


def unused(name: str, taken: set[str]) -> str:
    """Numbers start from how many names are taken, so that thousands of one name cost no more than one."""
    numbered = (f"{name}.{number}" for number in count(len(taken) + 1))
    return next(each for each in numbered if each not in taken) if name in taken else name
