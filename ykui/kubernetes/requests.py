"""What a pod asks for, as the API server fills it in and the shim adds it up. Upstream: GetPodResource."""

from collections.abc import Iterable
from functools import partial

from attrs import evolve, field, frozen

from yksched.reading import scalars
from yksched.reading.items import Item
from yksched.resources import Resource, total
from yksched.units import kubernetes_quantity


@frozen
class Container:
    name: str
    request: Resource = field(factory=dict)
    limit: Resource = field(factory=dict)
    is_sidecar: bool = False  # An init container that keeps running beside the ordinary ones.


@frozen
class Needs:
    """Every part of a pod that asks for resources. An operator may add containers before they are summed."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    pod_requests: Resource = field(factory=dict)
    pod_limits: Resource = field(factory=dict)
    overhead: Resource = field(factory=dict)

    def with_container(self, container: Container) -> "Needs":
        return evolve(self, containers=(*self.containers, container))

    def with_init_container(self, container: Container) -> "Needs":
        return evolve(self, init_containers=(*self.init_containers, container))

    def request(self, defaults: Resource) -> Resource:
        """The whole pod's request. `defaults` are those of a LimitRange, for each container."""
        return total((self._of_containers(defaults) | self._of_the_pod(), self.overhead)) | {"pods": 1}

    def limit(self, defaults: Resource) -> Resource:
        """The whole pod's limits, which are summed as its requests are. Upstream: PodLimits."""
        as_requests = Needs(
            containers=tuple(evolve(each, request=each.limit) for each in self.containers),
            init_containers=tuple(evolve(each, request=each.limit) for each in self.init_containers),
        )
        limit = as_requests._of_containers(defaults) | _pod_level(self.pod_limits)
        return total((limit, {name: amount for name, amount in self.overhead.items() if limit.get(name)}))

    def unstated(self, default_requests: Resource, default_limits: Resource) -> list[str]:
        """What some container lacks, such as limits.cpu. Nothing, if the pod as a whole has requests or limits."""
        if self.pod_requests or self.pod_limits:
            return []
        containers = (*self.containers, *self.init_containers)
        stated = {
            "requests": [default_requests | each.request for each in containers],
            "limits": [default_limits | each.limit for each in containers],
        }
        return [
            f"{side}.{name}"
            for side, amounts in stated.items()
            for name, ours in (("cpu", "vcore"), ("memory", "memory"))
            if not all(ours in each for each in amounts)
        ]

    def _of_the_pod(self) -> Resource:
        """Any limit of the whole pod makes the API server fill in the pod's requests, before a LimitRange applies.

        A missing one is what the containers request, or else the limit. Upstream: defaultPodRequests.
        """
        filled_in = self.pod_limits | self._of_containers({}) if self.pod_limits else {}
        return _pod_level(filled_in | self.pod_requests)

    def _of_containers(self, defaults: Resource) -> Resource:
        """The most that the containers need at once. Init containers run one by one, beside earlier sidecars."""
        sidecars: Resource = {}
        during_init = []
        for container in self.init_containers:
            running = total((sidecars, defaults | container.request))
            during_init.append(running)
            if container.is_sidecar:
                sidecars = running
        ordinary = [defaults | container.request for container in self.containers]
        return largest([total([sidecars, *ordinary]), *during_init])


def _pod_level(amounts: Resource) -> Resource:
    """The resources that Kubernetes lets a pod state for all its containers together."""
    supported = ("vcore", "memory", "hugepages-")
    return {name: amount for name, amount in amounts.items() if name.startswith(supported)}


def largest(parts: Iterable[Resource]) -> Resource:
    """Each resource at its highest amount."""
    result: Resource = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = max(amount, result.get(name, 0))
    return result


def read_quantities(item: Item) -> Resource:
    """Kubernetes' quantities under YuniKorn's names. Only `cpu` is counted in thousandths, and becomes `vcore`."""
    amounts = {}
    for name, quantity in item.entries().items():
        item.holding(name).read(scalars.name, "")  # Refuses a name that a scenario cannot hold.
        if name == "cpu":
            amounts["vcore"] = read_cores(quantity)
        else:
            amounts[name] = read_amount(quantity)
    return amounts


def read_cores(item: Item, default: int = 0) -> int:
    """A quantity of CPU, in thousandths of a core."""
    return item.read_numeric(partial(kubernetes_quantity, "vcore", round_up=True), default)


def read_amount(item: Item) -> int:
    """A quantity of anything but CPU, rounded up to a whole unit."""
    return item.read_numeric(partial(kubernetes_quantity, "this resource", round_up=True), 0)


def sized_container(name: str, resources: Item, *, is_sidecar: bool = False) -> Container:
    """The API server copies a limit to a request that is missing."""
    limit = read_quantities(resources["limits"])
    return Container(name, limit | read_quantities(resources["requests"]), limit, is_sidecar)


def read_container(item: Item) -> Container:
    is_sidecar = item["restartPolicy"].choice("Never", "OnFailure", "Always") == "Always"
    return sized_container(item["name"].text(), item["resources"], is_sidecar=is_sidecar)


def read_needs(spec: Item) -> Needs:
    return Needs(
        containers=tuple(read_container(each) for each in spec["containers"]),
        init_containers=tuple(read_container(each) for each in spec["initContainers"]),
        pod_requests=read_quantities(spec["resources"]["requests"]),
        pod_limits=read_quantities(spec["resources"]["limits"]),
        overhead=read_quantities(spec["overhead"]),
    )


def as_resized(needs: Needs, status: Item) -> Needs:
    """The needs of a running pod, whose spec and status differ while it is being resized.

    Each container counts with the larger of the two. If the resize was refused, only its status counts.
    """
    statuses = {each["name"].text(): each for each in (*status["containerStatuses"], *status["initContainerStatuses"])}
    if not statuses:
        return needs
    is_refused = _is_resize_refused(status)

    def resized(container: Container) -> Container:
        if container.name not in statuses:
            return container
        own = statuses[container.name]
        actual = read_quantities(own["resources"]["requests"])
        if is_refused and own["resources"]:
            return evolve(container, request=actual)
        allocated = read_quantities(own["allocatedResources"])
        return evolve(container, request=largest((container.request, allocated, actual)))

    return evolve(
        needs,
        containers=tuple(map(resized, needs.containers)),
        init_containers=tuple(map(resized, needs.init_containers)),
    )


def resize_state(status: Item) -> object:
    """All that `as_resized` reads of a status, as plain data."""
    statuses = [each.mapping() for key in ("containerStatuses", "initContainerStatuses") for each in status[key]]
    sizes = [(each.get("name"), each.get("resources"), each.get("allocatedResources")) for each in statuses]
    return sizes, any(size or allocated for _, size, allocated in sizes) and _is_resize_refused(status)


def _is_resize_refused(status: Item) -> bool:
    for condition in status["conditions"]:
        if condition["type"].text() == "PodResizePending" and condition["reason"].text() == "Infeasible":
            return True
    return status["resize"].text() == "Infeasible"
