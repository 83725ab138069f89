"""Which nodes a pod can use: selectors, affinity, taints and tolerations, and what the simulator does not check."""

from collections.abc import Mapping

from yksched.constraints import OPERATORS, TAINT_EFFECTS, Constraints, Requirement, Taint, Toleration
from yksched.reading import scalars
from yksched.reading.items import Item
from yksched.reading.scalars import one_of
from yksched.scenario import values

HOSTNAME = "kubernetes.io/hostname"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def read_constraints(spec: Item) -> Constraints:
    """From a pod's spec, or from a task group, which has the same keys."""
    return make_constraints(
        read_selector(spec["nodeSelector"]), spec["affinity"], read_tolerations(spec["tolerations"])
    )


def make_constraints(selector: Mapping[str, str], affinity: Item, tolerations: tuple[Toleration, ...]) -> Constraints:
    terms = []
    for term in affinity["nodeAffinity"][_REQUIRED]["nodeSelectorTerms"]:
        requirements = [*term["matchExpressions"], *term["matchFields"]]
        terms.append(tuple(read_requirement(each) for each in requirements))
    return Constraints(tuple(sorted(selector.items())), tuple(terms), tuple(dict.fromkeys(tolerations)))


def read_selector(item: Item) -> dict[str, str]:
    return {item.holding(key).name(): value.read(scalars.printable, "") for key, value in item.entries().items()}


def read_requirement(item: Item) -> Requirement:
    operator = item["operator"].required().read(one_of(*OPERATORS), "")
    listed = tuple(each.read(scalars.printable, "") for each in item["values"])
    fault = values.requirement_fault(operator, listed)
    if fault:
        raise item.fault(fault)
    return Requirement(item["key"].name(), operator, listed)


def read_tolerations(item: Item) -> tuple[Toleration, ...]:
    return tuple(_read_toleration(each) for each in item)


def _read_toleration(item: Item) -> Toleration:
    effect = item["effect"].read(one_of("", *TAINT_EFFECTS), "")
    if item["operator"].read(one_of("", "Equal", "Exists"), "") == "Exists":
        return Toleration(item["key"].read(scalars.printable, ""), None, effect)
    return Toleration(item["key"].name(), item["value"].read(scalars.printable, ""), effect)


def read_taints(item: Item) -> tuple[Taint, ...]:
    taints = []
    for each in item:
        effect = each["effect"].required().read(one_of(*TAINT_EFFECTS), "")
        taints.append(Taint(each["key"].name(), each["value"].read(scalars.printable, ""), effect))
    return tuple(taints)


def keeps_apart(affinity: Item, labels: Mapping[str, str]) -> bool:
    """Whether the anti-affinity is of the usual kind: no two pods with these labels on one node."""
    terms = list(affinity["podAntiAffinity"][_REQUIRED])
    if len(terms) != 1 or terms[0]["topologyKey"].text() != HOSTNAME:
        return False
    return selects(terms[0]["labelSelector"], labels)


def selects(selector: Item, labels: Mapping[str, str]) -> bool:
    """Whether a label selector matches these labels. An absent selector matches nothing."""
    if not selector or not selector["matchLabels"].texts().items() <= labels.items():
        return False
    return all(read_requirement(each).holds("", labels) for each in selector["matchExpressions"])


def unmodelled_affinity(affinity: Item, *, is_kept_apart: bool = False) -> list[str]:
    """The remark for required affinity between pods, if there is any beyond what `keeps_apart` covers."""
    if not affinity:
        return []
    has_affinity = affinity["podAffinity"][_REQUIRED].data
    has_anti_affinity = affinity["podAntiAffinity"][_REQUIRED].data and not is_kept_apart
    if has_affinity or has_anti_affinity:
        return ["Affinity and anti-affinity between pods"]
    return []


def unmodelled_features(spec: Item) -> list[str]:
    """What else Kubernetes checks of a node for this pod, and the simulator does not."""
    features = []
    if any(each["whenUnsatisfiable"].text() != "ScheduleAnyway" for each in spec["topologySpreadConstraints"]):
        features.append("Topology spread")
    if any(volume["persistentVolumeClaim"] or volume["ephemeral"] for volume in spec["volumes"]):
        features.append("Volumes and their zones")
    if _has_host_ports(spec):
        features.append("Host ports")
    if spec["resourceClaims"].data:
        features.append("Dynamic resource claims")
    if spec["runtimeClassName"] and not spec["overhead"]:
        features.append("The overhead of a runtime class")
    return features


def _has_host_ports(spec: Item) -> bool:
    is_on_host_network = spec["hostNetwork"].flag()
    return any(is_on_host_network or port["hostPort"] for each in spec["containers"] for port in each["ports"])
