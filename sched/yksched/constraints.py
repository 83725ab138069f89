"""Kubernetes' rules for which nodes a pod will take: selectors, required node affinity and taints."""

from collections.abc import Mapping

from attrs import frozen

TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
NODE_NAME = "metadata.name"


@frozen
class Taint:
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


@frozen
class Toleration:
    """An empty key or effect, or a value of None, matches any."""

    key: str = ""
    value: str | None = None
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        return self.key in ("", taint.key) and self.value in (None, taint.value) and self.effect in ("", taint.effect)


@frozen
class Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, node: str, labels: Mapping[str, str]) -> bool:
        value = node if self.key == NODE_NAME else labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        try:
            difference = int(value or "") - int(self.values[0])
        except ValueError:
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0


@frozen
class Constraints:
    """A node must have every label of `selector`, and meet all the requirements of any one term of `affinity`."""

    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[tuple[Requirement, ...], ...] = ()
    tolerations: tuple[Toleration, ...] = ()

    def selects(self, node: str, labels: Mapping[str, str]) -> bool:
        for key, value in self.selector:
            if labels.get(key) != value:
                return False
        return not self.affinity or any(
            term and all(requirement.holds(node, labels) for requirement in term) for term in self.affinity
        )

    def untolerated(self, taints: tuple[Taint, ...]) -> Taint | None:
        for taint in taints:
            if taint.effect != "PreferNoSchedule" and not any(each.tolerates(taint) for each in self.tolerations):
                return taint
        return None
