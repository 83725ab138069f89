"""The whole import: sort the inputs, draft a scenario, write it, and read it back."""

from collections.abc import Callable, Iterable, Sequence

from attrs import define, evolve, field, frozen

from yksched.config.wrappers import Found
from yksched.errors import InputError, Problem
from yksched.scenario.model import NodeGroup, Scenario
from yksched.scenario.reader import parse_scenario
from yksched.units import duration_text
from ykui.check.scenario_traps import workload_traps
from ykui.importers.configs import config_among, config_in
from ykui.importers.draft import Draft, unused
from ykui.importers.dump.reading import add_dump, is_dump
from ykui.importers.items import Item, Source, is_slip
from ykui.importers.kubernetes.kinds import KINDS, add_manifests, is_read, manifests_in
from ykui.importers.kubernetes.model import Cluster, Manifest
from ykui.importers.node_flags import DEFAULT_LABELS, EXAMPLE
from ykui.importers.writing import comment, scenario_body
from ykui.text import Section, listing, sections

_MOST_WARNINGS = 20
Progress = Callable[[float, str], object]


@frozen
class Imported:
    scenario: Scenario
    text: str
    remarks: tuple[Section, ...]


@define
class _Inputs:
    dumps: list[Item] = field(factory=list)
    manifests: list[Manifest] = field(factory=list)
    configs: list[Found] = field(factory=list)
    unread: list[Manifest] = field(factory=list)


def import_sources(
    sources: Iterable[Source],
    name: str,
    nodes: Sequence[NodeGroup] = (),
    duration: int | None = None,
    admission_controller: bool = True,
    progress: Progress = lambda share, label: None,
) -> Imported:
    """`name` is the file that the scenario is meant for. Raises InputError."""
    draft, inputs = Draft(duration), _Inputs()
    for source in sources:
        progress(0.05, f"reading {source.name}")
        _sort(source, inputs, draft)
    _refuse_if_unusable(inputs)
    progress(0.3, "converting")
    try:
        for dump in inputs.dumps:
            add_dump(draft, dump)
        _add_flag_nodes(draft, nodes)
        add_manifests(Cluster(draft, admission_controller), inputs.manifests)
    except RecursionError:
        raise InputError(Problem(name, "the input is nested too deeply")) from None
    _add_config(draft, inputs.configs)
    for each in inputs.unread:
        draft.notes.omit("Kinds that ykui does not read", each.full_kind)
    inputs = _Inputs()  # A large dump is let go of before its scenario is read back.
    progress(0.6, "writing")
    return finish(draft, name, progress)


def finish(draft: Draft, name: str, progress: Progress = lambda share, label: None) -> Imported:
    notes = draft.notes
    if draft.apps and draft.duration is None:
        notes.assume("Pods run for ever; --duration gives them a run time")
    elif draft.apps and draft.duration is not None:
        notes.assume(f"Pods that end at all run for {duration_text(draft.duration)}, from their start or from time 0")
    if any(node.labels for node in draft.nodes.values()):
        notes.omit("Node labels that no waiting pod selects by, and the autoscaling of nodes")
    body = scenario_body(draft, "Imported by ykui.")
    progress(0.8, "checking")
    try:
        scenario = parse_scenario(body, name)
    except InputError as error:
        raise InputError(
            *(Problem(name, f"cannot be made: {each.cause}", where=each.where) for each in error.problems)
        ) from None
    remarks = notes.sections() + sections(("Warnings", _warnings(scenario)))
    return Imported(scenario, comment(remarks) + body, remarks)


def _warnings(scenario: Scenario) -> list[str]:
    if scenario.apps and not scenario.nodes:
        return [f"There are no nodes, so no pod can run. Import Node objects too, or give --nodes {EXAMPLE}"]
    found = [f"{each.where}: {each.cause}" for each in workload_traps(scenario)]
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"And {len(found) - _MOST_WARNINGS:,} more, which ykui check lists."]
    return found


def _is_typed(item: Item) -> bool:
    return isinstance(item.data, list) or (isinstance(item.data, dict) and bool(item["kind"]))


def _sort(source: Source, inputs: _Inputs, draft: Draft) -> None:
    items = source.items()
    if len(items) == 1 and is_dump(items[0]):
        inputs.dumps.append(items[0])
        return
    manifests = [each for item in filter(_is_typed, items) for each in manifests_in(item)]
    others = [each for each in manifests if not is_read(each)]
    inputs.manifests += filter(is_read, manifests)
    untyped = [item for item in items if not _is_typed(item)]
    config = _config_in(
        source, [*untyped, *(each.item for each in others if not source.is_json or each.kind == "ConfigMap")]
    )
    inputs.configs += [config] if config else []
    inputs.unread += (each for each in others if not (config and each.kind == "ConfigMap"))
    if config or (items and not untyped):
        return
    if source.in_folder:
        draft.notes.omit("Files with documents that are no Kubernetes objects", source.name)
    elif items:
        raise untyped[0].fault("is neither a state dump, a queue config nor a Kubernetes object: it has no 'kind'")
    else:
        raise InputError(Problem(source.name, "is empty", 1))


def _config_in(source: Source, candidates: list[Item]) -> Found | None:
    if source.is_json and candidates:
        return config_among([each.data for each in candidates], f"{source.name}, its config")
    return config_in(source.documents, source.name) if candidates else None


def _refuse_if_unusable(inputs: _Inputs) -> None:
    if len(inputs.dumps) > 1:
        raise inputs.dumps[1].fault(f"is a second state dump, after {inputs.dumps[0].source.name}; give one")
    for each in inputs.unread:
        if meant := next((kind for kind in KINDS if kind != each.kind and is_slip(each.kind, kind)), None):
            raise each.item["kind"].fault(f"unknown kind '{each.kind}'; did you mean '{meant}'?")
    if inputs.unread and not (inputs.dumps or inputs.manifests):
        kinds = listing(list(dict.fromkeys(each.full_kind for each in inputs.unread)))
        raise inputs.unread[0].item["kind"].fault(f"ykui does not read {kinds}. It reads {listing(KINDS, len(KINDS))}")


def _add_flag_nodes(draft: Draft, groups: Sequence[NodeGroup]) -> None:
    for group in groups:
        stems = {name.rpartition("-")[0] for name in draft.nodes}
        for name in evolve(group, name=unused(group.name, stems)).names():
            draft.nodes[name] = evolve(
                group, name=name, count=None, labels={"kubernetes.io/hostname": name, **group.labels}
            )
        defaults = " and ".join(f"{key}={value}" for key, value in DEFAULT_LABELS.items())
        draft.notes.assume(f"Unless --nodes says otherwise, its nodes have 110 pod slots, {defaults}")


def _add_config(draft: Draft, configs: list[Found]) -> None:
    bare = [found.document.bare() for found in configs if found.document]
    if any(each != bare[0] for each in bare):
        raise InputError(
            Problem(
                configs[-1].file, f"holds a second queue config, after {configs[0].file}; give one", configs[-1].line
            )
        )
    if bare and draft.config is None:
        draft.config = bare[0]
    elif bare:
        draft.rollout = bare[0]
        draft.notes.assume(
            "The config given replaces the dump's at time 0; as in a real reload, apps stay in their queues"
        )
    elif draft.config is None:
        draft.notes.assume("No queue config was given, so YuniKorn's default applies: a queue for each namespace")
