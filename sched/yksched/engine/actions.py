"""Carrying out one action of the agenda."""

from yksched.cluster.agenda import Action, Rank
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op, Why
from yksched.scenario import model
from yksched.scheduler import gangs, updates
from yksched.scheduler.configuration import configure
from yksched.scheduler.state.scheduler import Scheduler, Timer


def perform(workload: Workload, action: Action) -> None:
    _, rank, key = action
    scheduler = workload.scheduler
    match rank:
        case Rank.POD_END:
            ask = workload.pods[key[0]]
            workload.end(ask, ask.leaving or Why.FINISHED)
        case Rank.ARRIVAL | Rank.PINNED_ARRIVAL:
            app_id, _, number, group = key
            job = workload.jobs[app_id]
            workload.arrive(job, job.groups[group], number)
        case Rank.SUBMISSION | Rank.PINNED_SUBMISSION:
            workload.submit(workload.jobs[key[2]])
        case Rank.TIMER:
            fire = gangs.placeholder_timeout if key[1] is Timer.PLACEHOLDER else gangs.completing_timeout
            fire(scheduler, scheduler.apps[key[0]])
        case Rank.EVENT:
            _apply(workload, workload.scenario.events[key].change)
        case Rank.ROLLOUT:
            configure(scheduler, key)


def add_nodes(scheduler: Scheduler, group: model.NodeGroup) -> None:
    """As upstream, a node whose name is in use is ignored."""
    for name in group.names():
        if name not in scheduler.nodes.by_name:
            scheduler.nodes.add(name, group.capacity, group.occupied, group.labels, group.taints, group.cordoned)


def _apply(workload: Workload, change: model.Change) -> None:
    """As upstream, an event for a node that is not there at this time is ignored."""
    scheduler, nodes = workload.scheduler, workload.scheduler.nodes
    match change:
        case model.AddNodes(group):
            add_nodes(scheduler, group)
            updates.update_root_maximum(scheduler)
        case model.RemoveNode(name) if name in nodes.by_name:
            for ask in updates.remove_node(scheduler, nodes.by_name[name]):
                workload.end(ask, Why.NODE_REMOVED)
        case model.Cordon(name, cordoned) if name in nodes.by_name:
            nodes.cordon(nodes.by_name[name], cordoned)
        case model.ResizeNode(name, capacity) if name in nodes.by_name:
            nodes.resize(nodes.by_name[name], capacity)
            updates.update_root_maximum(scheduler)
        case model.Kill(app_id):
            workload.kill(workload.jobs[app_id])
        case model.Reconfigure(config):
            if config:
                configure(scheduler, config)
            scheduler.decisions.append(Decision(scheduler.now, Op.RECONFIGURE if config else Op.REJECT_CONFIG))
