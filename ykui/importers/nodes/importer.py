"""The importer of nodes that do not exist yet. Pools are made last, since their nodes are chosen to suit the apps."""

from collections.abc import Callable, Mapping
from functools import partial

from yksched.errors import InputError, Problem
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import numbered
from ykui.importers.draft import Draft
from ykui.importers.nodes.eksctl import read_cluster_config
from ykui.importers.nodes.karpenter import read_node_pool
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS, NodesOption
from ykui.importers.nodes.plans import PoolPlan, changed_by, machine_of
from ykui.importers.nodes.pools import add_pools
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile
from ykui.kubernetes.constraints import HOSTNAME
from ykui.kubernetes.objects import Kind, Manifest, is_object, objects_in
from ykui.wording.text import listing

POOL_KINDS: Mapping[Kind, Callable[[Manifest, Notes], list[PoolPlan]]] = {
    ("karpenter.sh", "NodePool"): read_node_pool,
    ("eksctl.io", "ClusterConfig"): read_cluster_config,
}


class NodesImporter:
    """A --nodes option with the name of a pool in the manifests changes that pool. Any other adds nodes."""

    shares_sources = True

    def __init__(self) -> None:
        self._plans: dict[str, PoolPlan] = {}

    def take(self, source: InputFile, notes: Notes) -> bool:
        objects = (each for document in source.readable_items() if is_object(document) for each in objects_in(document))
        pools = [each.manifest() for each in objects if each.type in POOL_KINDS]
        for manifest in pools:
            for plan in POOL_KINDS[manifest.type](manifest, notes):
                if self._plans.setdefault(plan.name, plan) != plan:
                    raise manifest.item.fault(f"there is another, different pool called {plan.name}")
        return bool(pools)

    def add_to(self, draft: Draft) -> None:
        self._refuse_names_of_the_base(draft)
        from_options = []
        for option in draft.options.nodes:
            if option.name in self._plans:
                self._plans[option.name] = changed_by(self._plans[option.name], option)
                continue
            self._check(option, draft.notes)
            if option.max is None:
                _add_fixed_nodes(draft, option)
            else:
                from_options.append(changed_by(PoolPlan(option.name or "node", machines=()), option))

        plans = []
        for plan in (*self._plans.values(), *from_options):
            if plan.machines:
                plans.append(plan)
            else:
                advice = f"give --nodes name={plan.name},cpu=N,memory=NGi"
                draft.notes.omit(f"The pool {plan.name}, since ykui knows no instance type that it allows; {advice}")
        if plans:
            draft.last_steps.append(partial(add_pools, plans))

    def _refuse_names_of_the_base(self, draft: Draft) -> None:
        if draft.base is None:
            return
        taken = draft.base_node_stems()
        for name in (*self._plans, *(option.name for option in draft.options.nodes)):
            if name in taken:
                advice = f"Give the new ones another name, or change those with ykui run --set nodes.{name}.count=N"
                raise InputError(Problem(draft.base.file, f"has nodes called {name} already. {advice}"))

    def _check(self, option: NodesOption, notes: Notes) -> None:
        """Refuse an option that is not enough to add nodes, and note the defaults that its nodes get."""
        try:
            option.refuse_if_incomplete()
        except ValueError as error:
            cause = str(error)
            if self._plans:
                cause += f". Or did you mean to change a pool? The files have {listing(list(self._plans))}"
            raise InputError(Problem(f"--nodes name={option.name}", cause)) from None
        if option.type is None:
            labels = " and ".join(f"{key}={value}" for key, value in DEFAULT_LABELS.items())
            notes.assume(f"Unless --nodes says otherwise, its nodes have {POD_SLOTS} pod slots, {labels}")


def _add_fixed_nodes(draft: Draft, option: NodesOption) -> None:
    machine = machine_of(option)
    for name in numbered(draft.unused_stem(option.name or "node"), option.count or 1):
        draft.nodes[name] = NodeGroup(
            name=name,
            capacity=machine.allocatable,
            labels={HOSTNAME: name, **machine.labels, **option.labels},
            taints=tuple(option.taints),
            price=option.price,
        )
