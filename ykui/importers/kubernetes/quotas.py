"""ResourceQuotas, and what they count of a pod. Upstream: Kubernetes' quota/v1/evaluator/core/pods.go."""

from attrs import evolve

from yksched.resources import Resource
from yksched.scenario.apps import PodGroup
from yksched.scenario.model import ResourceQuota
from ykui.importers.draft import Draft
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.notes import NO_RESULT, WAITS, KnownFields
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import Needs, read_amount, read_cores
from ykui.wording.text import listing

_FIELDS = KnownFields("hard scopes scopeSelector")
_COMPUTE = ("cpu", "memory", "ephemeral-storage")  # Only these have limits that a quota can count.
_OBJECTS_THAT_MAKE_PODS = ("pod", "job", "deployment", "replica", "statefulset", "daemonset", "spark", "ray")


def add_resource_quota(cluster: Cluster, manifest: Manifest) -> None:
    notes, spec = cluster.notes, manifest.spec
    _FIELDS.report_others(spec, notes, manifest.title)
    if spec["scopes"].data or spec["scopeSelector"]["matchExpressions"].data:
        notes.omit("ResourceQuotas with scopes", manifest.name)
        return
    bounds: dict[str, Resource] = {"requests": {}, "limits": {}}
    for key, quantity in spec["hard"].entries().items():
        side, name = _what_it_bounds(key)
        if side is None:
            may_hold_pods = any(word in key for word in _OBJECTS_THAT_MAKE_PODS)
            remark = "Keys of a ResourceQuota that bound no request or limit of pods"
            notes.omit(remark, key, touches=WAITS if may_hold_pods else NO_RESULT)
            continue
        name, amount = ("vcore", read_cores(quantity)) if name == "cpu" else (name, read_amount(quantity))
        bounds[side][name] = min(amount, bounds[side].get(name, amount))
    if spec["hard"].exactly("count/pods"):
        notes.assume("Pods that have ended are deleted at once, so count/pods does not count them", touches=WAITS)
    if any(bounds.values()):
        quota = ResourceQuota(manifest.name, manifest.namespace, bounds["requests"], bounds["limits"])
        cluster.draft.resource_quotas.append(quota)
        if _report_what_is_assumed not in cluster.draft.last_steps:
            cluster.draft.last_steps.append(_report_what_is_assumed)


def _what_it_bounds(key: str) -> tuple[str | None, str]:
    """Whether the key of `hard` bounds requests or limits, and of which resource. None if it does neither."""
    side, _, name = key.partition(".")
    if key in ("pods", "count/pods"):
        return "requests", "pods"
    if key in _COMPUTE or key.startswith("hugepages-"):
        return "requests", key
    is_device = "/" in name or name.startswith("hugepages-")
    if (side in ("requests", "limits") and name in _COMPUTE) or (side == "requests" and is_device):
        return side, name
    return None, key


def _report_what_is_assumed(draft: Draft) -> None:
    notes = draft.notes
    if draft.history is not None or (draft.base is not None and not draft.base.shim):
        reason = "the history tells when pods were really created" if draft.history else "the scenario has no shim"
        for quota in draft.resource_quotas:
            notes.omit(f"ResourceQuotas, since {reason}", quota.name, touches=WAITS)
        draft.resource_quotas.clear()
    in_use = {app.namespace for app in draft.all_apps}
    for quota in draft.resource_quotas:
        if quota.namespace not in in_use:
            notes.warn("No app is in the namespace of these ResourceQuotas", f"{quota.namespace}/{quota.name}")
            continue
        remark = "A ResourceQuota counts only the scenario's pods, and a pod that it refuses is created once it fits"
        notes.assume(remark, quota.name, touches=WAITS)
        if quota.limits and (draft.has_dump or draft.base):
            remark = "The pods of a dump or a scenario have limits equal to their requests, unless it says otherwise"
            notes.assume(remark, touches=WAITS)


def as_quotas_count(cluster: Cluster, owner: Manifest, group: PodGroup, needs: Needs) -> PodGroup:
    """The pods with the limits that their namespace's quotas count, and with what those demand and the pods lack."""
    quotas = cluster.quotas_by_namespace.get(owner.namespace)
    if not quotas:
        return group
    default_requests = cluster.default_requests.get(owner.namespace, {})
    default_limits = cluster.default_limits.get(owner.namespace, {})
    limit = needs.limit(default_limits)
    counted = {name: limit.get(name, 0) for quota in quotas for name in quota.limits}
    unstated = needs.unstated(default_requests, default_limits)
    lacks = tuple(name for name in unstated if any(name in quota.demands for quota in quotas))
    if lacks and not owner.is_existing_pod:
        warning = f"A ResourceQuota refuses these pods for ever, since a container does not state {listing(lacks, 4)}"
        cluster.notes.warn(warning, owner.title)
    limits = tuple((name, amount) for name, amount in sorted(counted.items()) if amount != group.resources.get(name, 0))
    return evolve(group, limits=limits, lacks=lacks)
