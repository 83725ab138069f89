"""What a pod's spec asks for, and which nodes it will take."""

from collections.abc import Iterable, Mapping
from functools import partial

from yksched.constraints import OPERATORS, TAINT_EFFECTS, Constraints, Requirement, Taint, Toleration
from yksched.reading.fields import one_of
from yksched.resources import Resource, add_to, total
from yksched.scenario import values
from yksched.units import kubernetes_quantity
from ykui.importers.items import Item

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_HOSTNAME = "kubernetes.io/hostname"
_EFFECT = one_of("", *TAINT_EFFECTS)


def quantities(item: Item) -> Resource:
    named = {values.resource_name(key): each for key, each in item.entries().items()}
    return {name: each.read(partial(kubernetes_quantity, name, round_up=True), 0) for name, each in named.items()}


def largest(parts: Iterable[Resource]) -> Resource:
    result: Resource = {}
    for part in parts:
        result |= {name: max(amount, result.get(name, 0)) for name, amount in part.items()}
    return result


def request_of(
    spec: Item, defaults: Resource | None = None, status: Item | None = None, main: Resource | None = None
) -> Resource:
    """`defaults` are a LimitRange's. `status` is a live pod's, whose containers may have been resized.

    `main` is a container that an operator adds.
    """
    statuses = [*status["containerStatuses"], *status["initContainerStatuses"]] if status else []
    resized = {each["name"].text(): each for each in statuses}
    infeasible = status is not None and status["resize"].text() == "Infeasible"

    def asked(container: Item) -> Resource:
        resources = container["resources"]
        own = (defaults or {}) | quantities(resources["limits"]) | quantities(resources["requests"])
        if (live := resized.get(container["name"].text())) is None:
            return own
        actual = quantities(live["resources"]["requests"])
        return actual if infeasible and actual else largest((own, quantities(live["allocatedResources"]), actual))

    sidecars: Resource = {}
    peaks = []
    for container in spec["initContainers"]:
        peaks.append(total((sidecars, asked(container))))
        if container["restartPolicy"].text() == "Always":
            sidecars = peaks[-1]
    request = largest((total((sidecars, main or {}, *map(asked, spec["containers"]))), *peaks))
    request |= {
        name: each for name, each in quantities(spec["resources"]["requests"]).items() if name in ("vcore", "memory")
    }
    add_to(request, quantities(spec["overhead"]))
    return request | {"pods": 1}


def constraints_of(spec: Item) -> Constraints:
    terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    selector = {key: each.read(values.printable, "") for key, each in spec["nodeSelector"].entries().items()}
    return Constraints(
        tuple(sorted(selector.items())),
        tuple(tuple(map(_requirement, (*term["matchExpressions"], *term["matchFields"]))) for term in terms),
        tuple(dict.fromkeys(map(_toleration, spec["tolerations"]))),
    )


def _requirement(item: Item) -> Requirement:
    operator = item["operator"].required().read(one_of(*OPERATORS), "")
    listed = tuple(each.read(values.printable, "") for each in item["values"])
    if fault := values.requirement_fault(operator, listed):
        raise item.fault(fault)
    return Requirement(item["key"].name(), operator, listed)


def _toleration(item: Item) -> Toleration:
    any_value = item["operator"].read(one_of("", "Equal", "Exists"), "") == "Exists"
    key = item["key"].read(values.printable, "") if any_value else item["key"].name()
    return Toleration(
        key, None if any_value else item["value"].read(values.printable, ""), item["effect"].read(_EFFECT, "")
    )


def taints_of(item: Item) -> tuple[Taint, ...]:
    effect = one_of(*TAINT_EFFECTS)
    return tuple(
        Taint(each["key"].name(), each["value"].text(), each["effect"].required().read(effect, "")) for each in item
    )


def keeps_apart(spec: Item, labels: Mapping[str, str]) -> bool:
    """Whether its anti-affinity is the usual kind: no two of these very pods on one node."""
    terms = list(spec["affinity"]["podAntiAffinity"][REQUIRED])
    return (
        len(terms) == 1 and terms[0]["topologyKey"].text() == _HOSTNAME and _selects(terms[0]["labelSelector"], labels)
    )


def _selects(selector: Item, labels: Mapping[str, str]) -> bool:
    expressions = (_requirement(each).holds("", labels) for each in selector["matchExpressions"])
    return bool(selector) and selector["matchLabels"].texts().items() <= labels.items() and all(expressions)


def unmodelled(spec: Item, *, apart: bool = False) -> list[str]:
    """What Kubernetes would also check, and the simulator does not."""
    affinity = spec["affinity"]
    features = {
        "Affinity and anti-affinity between pods": affinity["podAffinity"][REQUIRED].data
        or (affinity["podAntiAffinity"][REQUIRED].data and not apart),
        "Topology spread": spec["topologySpreadConstraints"].data,
        "Volumes and their zones": any(each["persistentVolumeClaim"] or each["ephemeral"] for each in spec["volumes"]),
        "Host ports": any(port["hostPort"] for container in spec["containers"] for port in container["ports"]),
        "Dynamic resource claims": spec["resourceClaims"].data,
        "The overhead of a runtime class": spec["runtimeClassName"] and not spec["overhead"],
    }
    return [feature for feature, used in features.items() if used]
