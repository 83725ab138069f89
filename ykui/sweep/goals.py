"""What a sweep requires of a run (--require), and which figure it minimizes (--minimize).

A label names a figure. For example, "p95" is that wait in all queues, and "root.ml:p95" only in root.ml and below it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from yksched.errors import InputError, Problem
from yksched.reading import suggestion
from yksched.results import WAIT_FIGURES, Basis, Condition, FigureCondition, Result, is_within, parse_conditions

NODE_HOURS = "node_hours"
COST = "cost"


class Goals(NamedTuple):
    """The conditions that a run must meet, and the figure (the objective) of which the lowest value is best."""

    requirements: tuple[Condition, ...]
    objective: str  # NODE_HOURS, COST, or the label of a wait.

    @property
    def wait_targets(self) -> list[FigureCondition]:
        """The requirements that are about waits."""
        figures = [each for each in self.requirements if isinstance(each, FigureCondition)]
        return [each for each in figures if each.figure in WAIT_FIGURES]

    @property
    def wait_labels(self) -> list[str]:
        """The waits that matter to this sweep, such as "p95" or "root.ml:longest". There is at least one."""
        labels = [_label(each.queue, each.figure) for each in self.wait_targets]
        if self.objective not in (NODE_HOURS, COST):
            labels.insert(0, self.objective)
        return list(dict.fromkeys(labels)) or ["p95"]


def read_goals(require: str | Iterable[str], minimize: str) -> Goals:
    """Read the texts of --require and --minimize. Raises InputError."""
    texts = list(require)
    if isinstance(require, str):
        texts = [require]
    requirements: list[Condition] = []
    try:
        for text in texts:
            requirements += parse_conditions(text)
    except ValueError as error:
        raise InputError(Problem("--require", str(error))) from None

    queue, _, figure = minimize.lower().rpartition(":")
    choices = [NODE_HOURS, COST, *WAIT_FIGURES]
    if figure not in choices or (queue and figure not in WAIT_FIGURES):
        raise InputError(Problem("--minimize", f"must be one of {', '.join(choices)}{suggestion(minimize, choices)}"))
    return Goals(tuple(requirements), _label(queue or "root", figure))


def is_upper_bound(condition: FigureCondition) -> bool:
    """Whether the condition keeps a figure below a fixed number, as `p95<5m` does and `p95<+10%` does not."""
    return condition.basis is Basis.ABSOLUTE and condition.operator in ("<", "<=")


def queue_of_label(label: str) -> str:
    return label.rpartition(":")[0] or "root"


def worst_wait(result: Result, label: str) -> float:
    """The highest value of a wait among the queues that the label means. It is infinite if pods never start."""
    figure = label.rpartition(":")[2]
    worst = 0.0
    for path, queue in result.queues.items():
        if queue.waits is not None and is_within(path, queue_of_label(label)):
            worst = max(worst, getattr(queue.waits, figure).length)
    return worst


def _label(queue: str, figure: str) -> str:
    if queue == "root":
        return figure
    return f"{queue}:{figure}"
