"""The importer of nodes that do not exist yet: those of --nodes, of Karpenter and of eksctl.

It adds fixed nodes to the draft at once. Pools are added last, since their nodes are chosen to suit the apps.
The modules for pools are imported inside functions, since most runs of `ykui import` have no pools.
A `PoolPlan` is a pool as an input describes it. Its `machines` are the sizes of node that it allows.
"""

from functools import partial

from yksched.errors import InputError, Problem
from yksched.scenario.model import NodeGroup, numbered
from ykui.importers.draft import Draft, Notes, Options
from ykui.importers.kubernetes.constraints import HOSTNAME
from ykui.importers.kubernetes.kinds import POOL_KINDS
from ykui.importers.kubernetes.manifest import Manifest, objects_in
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS, NodesOption
from ykui.importers.nodes.plans import PoolPlan, changed_by, machine_of
from ykui.importers.recognising import is_object
from ykui.importers.sources import Source
from ykui.wording.text import listing


class NodesImporter:
    """An `Importer`: `take` keeps the pools of a source and says if there were any, and `add_to` then fills the draft.

    A --nodes option that has the name of a pool in the files changes that pool. Any other adds nodes.
    """

    shares_sources = True  # A source that it takes is still offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._plans: dict[str, PoolPlan] = {}  # The pools that the input files describe, by name.

    def take(self, source: Source, notes: Notes) -> bool:
        is_taken = False
        for document in source.readable_items():
            if not is_object(document):
                continue
            for each in objects_in(document):
                if (each.group, each.kind) in POOL_KINDS:
                    self._keep(each.manifest(), notes)
                    is_taken = True
        return is_taken

    def _keep(self, manifest: Manifest, notes: Notes) -> None:
        from ykui.importers.nodes import eksctl, karpenter

        readers = {"NodePool": karpenter.read_node_pool, "ClusterConfig": eksctl.read_cluster_config}
        for plan in readers[manifest.kind](manifest, notes):
            first = self._plans.setdefault(plan.name, plan)
            if first != plan:
                raise manifest.item.fault(f"there is another, different pool called {plan.name}")

    def add_to(self, draft: Draft) -> None:
        from_options = []  # The pools that only a --nodes option describes. An option with a `max` is a pool.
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
            from ykui.importers.nodes.plans import add_pools

            draft.last_steps.append(partial(add_pools, plans))

    def _check(self, option: NodesOption, notes: Notes) -> None:
        """Refuses an option that is not enough to add nodes, and notes the defaults that its nodes get."""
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
    # `numbered` gives names such as node-0 and node-1. `unused_stem` makes sure that no other node has them.
    for name in numbered(draft.unused_stem(option.name or "node"), option.count or 1):
        draft.nodes[name] = NodeGroup(
            name=name,
            capacity=machine.allocatable,
            labels={HOSTNAME: name, **machine.labels, **option.labels},
            taints=tuple(option.taints),
            price=option.price,
        )
