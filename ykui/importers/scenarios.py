"""Adds to a scenario that the user has already. All of it stays, and what cannot be combined with it is an error."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from attrs import evolve

from yksched.config.loading import DEFAULT_CONFIG
from yksched.config.model import Config
from yksched.constraints import NODE_NAME
from yksched.errors import InputError, Problem
from yksched.reading.document import parse_documents, value_of
from yksched.resources import total
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.events import AddNodes, Event
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.reading import is_scenario, read_scenario
from yksched.scheduler.predicates import constraint_veto
from yksched.units import duration_text
from yksched.variants.daemon_sets import apps_following, find_daemon_sets
from yksched.variants.resizing import with_each_group
from ykui.config_option import changes_the_config, under_one_config
from ykui.importers.draft import Draft, Options, cannot_add, unused
from ykui.importers.folding import label_keys, selected_labels
from ykui.importers.nodes.option import DEFAULT_LABELS
from ykui.importers.notes import PREEMPTIONS, SHARED_BACKOFF_LIMIT, Notes
from ykui.importers.sources import InputFile
from ykui.kubernetes.metadata import namespace_app_id
from ykui.wording.text import listing


class ScenarioImporter:
    """Makes the scenario the draft's base, so that the other importers see its nodes, its DaemonSets and its end."""

    shares_sources = False

    def __init__(self, options: Options) -> None:
        self._rules = options.rules
        self._scenario: Scenario | None = None

    def take(self, source: InputFile, notes: Notes) -> bool:
        if source.is_config or not _looks_like_a_scenario(source):
            return False
        if source.in_folder:  # It is probably the output of an earlier import.
            notes.skip("Scenarios in a folder; to add to one, name it as a file", source.name)
            return True
        if self._scenario is not None:
            cause = f"is a second scenario, after {self._scenario.file}; an import adds to only one"
            raise InputError(Problem(source.name, cause))
        first, *others = source.items()
        if others:
            raise others[0].fault("follows a scenario in the same file; give it as a file of its own")
        source.refuse_arrival()
        # It is parsed again, because a scenario's merge keys do not follow kubectl's rules.
        documents = parse_documents(source.data, source.name) or [value_of(first.data, source.name)]
        self._scenario = read_scenario(documents, source.name, self._rules)
        return True

    def add_to(self, draft: Draft) -> None:
        base = self._scenario
        if base is None:
            return
        if draft.has_dump:
            raise cannot_add("a state dump", base.file)
        draft.base = base
        draft.autoscaler = base.autoscaler
        if draft.options.until is None:  # Schedules fire until then.
            draft.options = evolve(draft.options, until=base.until)
        draft.daemons += _daemons_of(base)
        usual_labels = _usual_labels_missing_from(base)
        for group in base.nodes:
            if group.autoscale is None:
                one = evolve(group, count=None, listed_names=(), labels={**usual_labels, **group.labels})
                draft.nodes |= {name: evolve(one, name=name) for name in group.names()}


def _looks_like_a_scenario(source: InputFile) -> bool:
    items = source.readable_items()
    if not items or not isinstance(items[0].data, dict) or "kind" in items[0].data:
        return False
    keys = dict.fromkeys(items[0].data)
    # Without the second test, a scenario that lacks its version would be read as a config.
    return is_scenario([value_of(keys, source.name)]) or keys.keys() >= {"nodes", "config"}


def _daemons_of(scenario: Scenario) -> list[PodGroup]:
    """One pod of each DaemonSet whose choice of nodes is known."""
    models = [members[0].pods for members in find_daemon_sets(scenario)]
    return [
        evolve(pods, constraints=pods.daemon_set.nodes) for pods in models if pods.daemon_set and pods.daemon_set.nodes
    ]


def _usual_labels_missing_from(scenario: Scenario) -> dict[str, str]:
    """Labels that every real node has, but that a scenario leaves out when none of its pods selects by them."""
    known = selected_labels(scenario.apps).union(*(group.labels for group in scenario.all_nodes))
    return {key: value for key, value in DEFAULT_LABELS.items() if key not in known}


def extended(base: Scenario, addition: Scenario, draft: Draft) -> Scenario:
    """The base scenario with the nodes, the apps and the config that the other inputs gave."""
    notes = draft.notes
    options = draft.options
    if options.duration is not None or options.copies > 1:
        notes.assume("--duration and --copies apply only to the added apps")
    new_daemons = draft.daemons[len(_daemons_of(base)) :]  # The scenario's own come first.
    base = _with_room_occupied(_with_labels(base, draft, new_daemons), draft, new_daemons)
    apps = {app.id: app for app in _with_daemons_on(addition.nodes, base, draft)}
    if len(apps) < len(base.apps):
        raise InputError(Problem(base.file, "has two entries of apps with one id; give each its own id to add to it"))
    scenario = evolve(
        base,
        nodes=base.nodes + addition.nodes,
        autoscaler=addition.autoscaler,
        start=addition.start,
        until=addition.until,
        file=addition.file,
    )

    taken = {name for app in base.apps for name in (app.id, *app.ids())}
    for app in _adapted_to(scenario, addition.apps, notes):
        if taken.isdisjoint((app.id, *app.ids())):
            apps[app.id] = app
        else:
            apps[app.id] = _joined(apps.get(app.id), app, base.file, notes)
    scenario = evolve(scenario, apps=tuple(apps.values()), resource_quotas=addition.resource_quotas)
    return _with_config(scenario, addition.config, draft, base.file) if draft.config else scenario


def _with_config(scenario: Scenario, config: Config, draft: Draft, file: str) -> Scenario:
    """The scenario under the config that was given. Its own is replaced only on request."""
    own = scenario.first_config
    if not draft.install.has_config_option:
        if config == own:
            return scenario
        if own != DEFAULT_CONFIG or any(map(changes_the_config, scenario.events)):
            cause = f"holds other queues than the scenario {file}. To replace those, give this file with --config"
            raise InputError(Problem(config.file, cause))
    if own not in (config, DEFAULT_CONFIG):
        draft.notes.assume("The config given replaces the scenario's")
    scenario, notes = under_one_config(scenario, config)
    for note in notes:
        draft.notes.assume(note.removesuffix("."))
    return scenario


def _with_labels(base: Scenario, draft: Draft, new_daemons: list[PodGroup]) -> Scenario:
    """The scenario with the usual labels that new pods select by. Any other missing label gets a warning."""
    selected = selected_labels(draft.apps.values()).union(*(label_keys(each.constraints) for each in new_daemons))
    labels = {key: value for key, value in _usual_labels_missing_from(base).items() if key in selected}
    for key, value in labels.items():
        draft.notes.assume("The scenario's nodes get the usual value of these labels", f"{key}={value}")
    nodes = (*base.all_nodes, *draft.nodes.values(), *draft.pools)
    of_types = (each.labels for node in nodes for each in node.types)
    missing = selected.difference([NODE_NAME], labels, *(node.labels for node in nodes), *of_types)
    if missing and base.all_nodes:
        draft.notes.warn(
            f"No node has the label {listing(sorted(missing))}. An import keeps only the labels that its pods "
            "select by, so add it to the scenario's nodes, or import all the original files together."
        )

    def labelled(group: NodeGroup) -> NodeGroup:
        return evolve(group, labels={**labels, **group.labels})

    return evolve(base, nodes=tuple(map(labelled, base.nodes)), events=_with_added_nodes(base.events, labelled))


def _with_room_occupied(base: Scenario, draft: Draft, new_daemons: list[PodGroup]) -> Scenario:
    """The scenario with what new pods hold outside any queue: other schedulers' pods, and DaemonSets on later nodes."""

    def with_daemons(group: NodeGroup) -> NodeGroup:
        daemons = [
            each for each in new_daemons if not constraint_veto(each.constraints, "", group.labels, group.taints)
        ]
        if daemons:
            remark = "On these pools and later nodes, the added DaemonSets hold their room, and belong to no queue"
            draft.notes.assume(remark, group.name)
        return evolve(group, occupied=total([group.occupied, *(each.resources for each in daemons)]))

    nodes: list[NodeGroup] = []
    for group in base.nodes:
        nodes += [with_daemons(group)] if group.autoscale else _split_by_occupied(group, draft.nodes)
    return evolve(base, nodes=tuple(nodes), events=_with_added_nodes(base.events, with_daemons))


def _with_added_nodes(events: tuple[Event, ...], change: Callable[[NodeGroup], NodeGroup]) -> tuple[Event, ...]:
    return tuple(
        evolve(event, change=AddNodes(change(event.change.nodes))) if isinstance(event.change, AddNodes) else event
        for event in events
    )


def _split_by_occupied(group: NodeGroup, nodes: Mapping[str, NodeGroup]) -> list[NodeGroup]:
    """The group with what other schedulers' pods now occupy. It is split only if its nodes differ in that."""
    by_amount: defaultdict[frozenset[tuple[str, int]], list[str]] = defaultdict(list)
    for name in group.names():
        by_amount[frozenset(nodes[name].occupied.items())].append(name)
    if len(by_amount) > 1:
        return [
            evolve(group, name=names[0], count=None, listed_names=tuple(names), occupied=nodes[names[0]].occupied)
            for names in by_amount.values()
        ]
    return [evolve(group, occupied=nodes[group.names()[0]].occupied) if group.size else group]


def _with_daemons_on(nodes: tuple[NodeGroup, ...], base: Scenario, draft: Draft) -> Iterator[AppGroup]:
    """The scenario's apps, with a pod of each of its DaemonSets on these new nodes. New pools have theirs already."""
    daemon_sets = find_daemon_sets(base)
    for members in daemon_sets if nodes else ():
        pods = members[0].pods
        if pods.daemon_set is None or pods.daemon_set.nodes is None:
            name = pods.daemon_set.name if pods.daemon_set else pods.name
            draft.notes.omit("The pods of these DaemonSets on the new nodes, since their selectors are not known", name)
    pools = {pool.name for pool in draft.pools}
    fixed = tuple(group for group in nodes if group.name not in pools)
    # The new groups are treated as ones that grow from no node.
    empty = tuple(evolve(group, count=0, listed_names=()) for group in fixed)
    return apps_following(evolve(base, nodes=base.nodes + empty), daemon_sets, base.nodes + fixed, gone=())


def _adapted_to(scenario: Scenario, apps: tuple[AppGroup, ...], notes: Notes) -> Iterator[AppGroup]:
    """The new apps, as they can run in this scenario."""
    # Only the shim gives nodes their pod slots, so without it a pod that asks for one might fit nowhere.
    lacks_slots = not scenario.shim and any("pods" not in group.capacity for group in scenario.all_nodes)
    for app in apps:
        if not scenario.shim:
            notes.assume("The scenario has no shim, so the added pods go straight to the core too")
        if scenario.until is not None and app.at >= scenario.until:
            end = duration_text(scenario.until)
            notes.warn(f"app {app.id}: it arrives after the run has ended, at {end}. --until moves the end")
        yield with_each_group(app, _without_slot) if lacks_slots else app


def _without_slot(pods: PodGroup) -> PodGroup:
    request = {name: amount for name, amount in pods.resources.items() if name != "pods"}
    return evolve(pods, resources=request) if any(request.values()) else pods


def _joined(old: AppGroup | None, new: AppGroup, file: str, notes: Notes) -> AppGroup:
    """Two apps with one id, as one. That suits only the shim's app for the pods of a namespace that have no id."""
    is_catch_all = new.id == namespace_app_id(new.tags.get("namespace", ""))
    if old is None or not is_catch_all or any(app.gang or app.after or app.count is not None for app in (old, new)):
        cause = f"has an app called {new.id} already. Give the new pods another id, with the label applicationId"
        raise InputError(Problem(file, cause))
    taken = {pods.name for pods in old.all_groups}
    added = []
    for pods in new.pods:
        if pods.name in taken and not pods.names:  # Pods with names of their own are checked by those.
            cause = f"has {pods.name} in the app {new.id} already; give the new object another name"
            raise InputError(Problem(file, cause))
        added.append(evolve(pods, name=unused(pods.name, taken)))
        taken.add(added[-1].name)
    notes.assume("Pods without an app id join the scenario's app for their namespace, as in YuniKorn", new.id)
    if new.queue not in ("", old.queue):
        notes.skip("Queues that these added pods ask for, since an app has only one", new.id)
    at = min(old.at, new.at)
    groups = [*(_delayed(pods, old.at - at) for pods in old.pods), *(_delayed(pods, new.at - at) for pods in added)]
    if old.backoff_limit is not None or new.backoff_limit is not None:
        notes.omit(SHARED_BACKOFF_LIMIT, new.id, touches=PREEMPTIONS)
    return evolve(old, at=at, pods=tuple(groups), backoff_limit=None, ignores_disruptions=False)


def _delayed(pods: PodGroup, delay: int) -> PodGroup:
    if pods.after is not None:
        return pods
    if pods.delays:
        return evolve(pods, delays=tuple(each + delay for each in pods.delays))
    return evolve(pods, delay=pods.delay + delay)
