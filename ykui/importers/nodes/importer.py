"""The importer of nodes that do not exist yet. Pools are made last, since their nodes are chosen to suit the apps."""

from collections.abc import Callable, Mapping

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import numbered
from ykui.importers.draft import Draft, unused
from ykui.importers.nodes.eksctl import read_cluster_config
from ykui.importers.nodes.karpenter import NODE_POOL, read_node_pool
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS, NodesOption
from ykui.importers.nodes.plans import PoolPlan, changed_by, type_of
from ykui.importers.nodes.pools import add_pools
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile
from ykui.kubernetes.constraints import HOSTNAME
from ykui.kubernetes.objects import Kind, Manifest, is_object, objects_in
from ykui.wording.text import listing

POOL_KINDS: Mapping[Kind, Callable[[Manifest, Notes], list[PoolPlan]]] = {
    NODE_POOL: read_node_pool,
    ("eksctl.io", "ClusterConfig"): read_cluster_config,
}


def pools_in(source: InputFile) -> list[Manifest]:
    objects = (each for document in source.readable_items() if is_object(document) for each in objects_in(document))
    return [each.manifest() for each in objects if each.type in POOL_KINDS]


class NodesImporter:
    shares_sources = True

    def __init__(self) -> None:
        self._plans: dict[str, PoolPlan] = {}
        self._has_seen_a_watch = False

    def take(self, source: InputFile, notes: Notes) -> bool:
        self._has_seen_a_watch |= source.is_watch
        pools = pools_in(source)
        for manifest in pools:
            for plan in POOL_KINDS[manifest.type](manifest, notes):
                if self._plans.setdefault(plan.name, plan) != plan:
                    raise manifest.item.fault(f"there is another, different pool called {plan.name}")
        return bool(pools)

    def add_to(self, draft: Draft) -> None:
        draft.pool_plans |= self._plans
        _refuse_names_of_the_base(draft)
        # An option may name a pool that only the nodes of a history will tell of.
        if not (draft.options.history or self._has_seen_a_watch):
            apply_node_options(draft)
        draft.last_steps += [apply_node_options, add_pools]


def apply_node_options(draft: Draft) -> None:
    """Uses up the --nodes options. One with the name of a pool changes that pool, and any other adds nodes."""
    plans = draft.pool_plans
    known = list(plans)
    for option in draft.options.nodes:
        if option.name in known:
            plans[option.name] = changed_by(plans[option.name], option)
            continue
        _check(option, known, draft.notes)
        if option.max is None:
            _add_fixed_nodes(draft, option)
        else:
            plan = changed_by(PoolPlan(option.name or "node", types=()), option)
            plans[unused(plan.name, plans)] = plan
    draft.options = evolve(draft.options, nodes=())


def _refuse_names_of_the_base(draft: Draft) -> None:
    if draft.base is None:
        return
    taken = draft.base_node_stems()
    for name in (*draft.pool_plans, *(option.name for option in draft.options.nodes)):
        if name in taken:
            advice = f"Give the new ones another name, or change those with ykui run --set nodes.{name}.count=N"
            raise InputError(Problem(draft.base.file, f"has nodes called {name} already. {advice}"))


def _check(option: NodesOption, pools: list[str], notes: Notes) -> None:
    """Refuse an option that is not enough to add nodes, and note the defaults that its nodes get."""
    try:
        option.refuse_if_incomplete()
    except ValueError as error:
        cause = str(error)
        if pools:
            cause += f". Or did you mean to change a pool? The files have {listing(pools)}"
        raise InputError(Problem(f"--nodes name={option.name}", cause)) from None
    if option.type is None:
        labels = " and ".join(f"{key}={value}" for key, value in DEFAULT_LABELS.items())
        notes.assume(f"Unless --nodes says otherwise, its nodes have {POD_SLOTS} pod slots, {labels}")


def _add_fixed_nodes(draft: Draft, option: NodesOption) -> None:
    node_type = type_of(option)
    for name in numbered(draft.unused_stem(option.name or "node"), option.count or 1):
        draft.nodes[name] = NodeGroup(
            name=name,
            capacity=node_type.capacity,
            labels={HOSTNAME: name, **node_type.labels, **option.labels},
            taints=tuple(option.taints),
            price=option.price,
        )
