"""Kubernetes' rules for which nodes a pod may use: selectors, required node affinity and taints."""

from collections.abc import Mapping
from typing import Final

from attrs import frozen

TAINT_EFFECTS: Final = ("NoSchedule", "PreferNoSchedule", "NoExecute")
OPERATORS: Final = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
NODE_NAME: Final = "metadata.name"  # In a requirement, this key means the node's name, and not one of its labels.


@frozen
class Taint:
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        """As kubectl writes it."""
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


@frozen
class Toleration:
    """The taints that a pod accepts. An empty key, an empty effect or a value of None matches any."""

    key: str = ""
    value: str | None = None
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        return self.key in ("", taint.key) and self.value in (None, taint.value) and self.effect in ("", taint.effect)


@frozen
class Requirement:
    """One test of a node's label, such as: zone In (a, b)."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, node: str, labels: Mapping[str, str]) -> bool:
        """Whether the node with this name and these labels passes."""
        value = node if self.key == NODE_NAME else labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        return self._holds_as_number(value or "")

    def _holds_as_number(self, value: str) -> bool:
        """For the operators Gt and Lt. A label that is missing, or is no whole number, fails."""
        try:
            actual, bound = int(value), int(self.values[0])
        except ValueError:
            return False
        return actual > bound if self.operator == "Gt" else actual < bound


@frozen
class Constraints:
    """A node must have every label of `selector`, and meet all the requirements of any one term of `affinity`."""

    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[tuple[Requirement, ...], ...] = ()
    tolerations: tuple[Toleration, ...] = ()

    def selects(self, node: str, labels: Mapping[str, str]) -> bool:
        """Whether the selector and the affinity allow the node with this name and these labels."""
        for key, value in self.selector:
            if labels.get(key) != value:
                return False
        return not self.affinity or any(_meets(term, node, labels) for term in self.affinity)

    def untolerated(self, taints: tuple[Taint, ...]) -> Taint | None:
        """The first of these taints that keeps the pod away."""
        for taint in taints:
            # PreferNoSchedule is only a preference, so it keeps no pod away.
            if taint.effect != "PreferNoSchedule" and not any(each.tolerates(taint) for each in self.tolerations):
                return taint
        return None


def _meets(term: tuple[Requirement, ...], node: str, labels: Mapping[str, str]) -> bool:
    """In Kubernetes, an empty term matches no node."""
    return bool(term) and all(requirement.holds(node, labels) for requirement in term)
