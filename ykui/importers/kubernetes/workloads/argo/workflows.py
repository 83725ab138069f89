"""Follows a workflow from its entry point, as if every step succeeded, and gives each object its `Step`."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any, NamedTuple

from attrs import evolve

from yksched.reading import scalars
from yksched.reading.items import Item
from yksched.reading.scalars import suggestion
from yksched.units import SECOND, milliseconds
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.workloads.argo import step_pods
from ykui.importers.kubernetes.workloads.argo.expressions import (
    MOST_STEPS,
    TASK_RESULT,
    VARIABLE,
    Variables,
    filled,
    holds,
    is_met,
    loop_items,
    parameters,
)
from ykui.importers.kubernetes.workloads.argo.step_pods import StepPod, documents_in, note_unknown
from ykui.importers.notes import ALL_RESULTS, WAITS, KnownFields
from ykui.kubernetes.objects import Manifest, Step, objects_in

Steps = tuple[Step, ...]

_DEEPEST_CALL = 50
_SPEC_FIELDS = KnownFields(
    """templates entrypoint arguments workflowTemplateRef onExit parallelism suspend nodeSelector affinity tolerations
    schedulerName podPriorityClassName podSpecPatch podMetadata podResources podDisruptionBudget retryStrategy
    templateDefaults""",
    harmless="""serviceAccountName ttlStrategy podGC imagePullSecrets securityContext archiveLogs metrics dnsPolicy
    automountServiceAccountToken executor volumes workflowMetadata artifactRepositoryRef artifactGC dnsConfig
    hostAliases volumeClaimGC executorPlugins""",
)
_TEMPLATE_FIELDS = KnownFields(
    """name inputs steps dag container containerSet script resource suspend daemon parallelism metadata nodeSelector
    affinity tolerations schedulerName priorityClassName podSpecPatch podResources initContainers sidecars
    retryStrategy""",
    harmless="""outputs volumes archiveLocation failFast serviceAccountName automountServiceAccountToken executor
    hostAliases securityContext metrics annotations""",
)
_STEP_FIELDS = KnownFields(
    "name template templateRef inline arguments withItems withParam withSequence when depends dependencies onExit",
    harmless="continueOn",
)


def add_template(cluster: Cluster, template: Manifest) -> None:
    cluster.workflow_templates[template.kind, template.name] = template
    cluster.called_templates.update(_references(template.spec) - {(template.kind, template.name)})


def _references(spec: Item) -> set[tuple[str, str]]:
    """The WorkflowTemplates that its steps call."""
    steps = [step for each in spec["templates"] for step in chain(each["dag"]["tasks"], *each["steps"])]
    return {_key_of(step["templateRef"]) for step in steps if step["templateRef"]}


def _key_of(reference: Item) -> tuple[str, str]:
    kind = "ClusterWorkflowTemplate" if reference["clusterScope"].flag() else "WorkflowTemplate"
    return kind, reference["name"].text()


def read_template(cluster: Cluster, template: Manifest) -> Iterator[Manifest]:
    """A template that nothing calls is taken to be submitted once."""
    if (template.kind, template.name) in cluster.called_templates:
        return
    if template.spec["entrypoint"] or len(list(template.spec["templates"])) == 1:
        cluster.notes.assume("Templates that nothing calls are submitted once", template.title)
        yield from read_workflow(cluster, template)
    else:
        cluster.notes.omit("Templates that nothing calls, and that have no entrypoint", template.title)


def read_workflow(cluster: Cluster, workflow: Manifest) -> Iterator[Manifest]:
    if workflow.status["phase"].text():
        cluster.notes.omit("Workflows that have been started", workflow.title)
        return
    made: list[Manifest] = []
    _Run(cluster, workflow, made).whole(after=())
    yield from made


class _Scope(NamedTuple):
    """Where a step stands."""

    library: Mapping[str, Item]  # The templates that it can call by name.
    caller: Item  # The template with its steps or its DAG.
    variables: Variables
    name: str  # The workflow's, and those of the steps that led here.
    callers: tuple[int, ...] = ()  # The identities of the templates that led here.
    is_doubtful: bool = False  # One of those steps has a condition that is not known.


class _Lanes:
    """Keeps to a `parallelism`: of the steps that could start together, each waits for the one so many before it."""

    def __init__(self, count: int) -> None:
        self.count = count  # 0 means no limit.
        self._ends: dict[Steps, list[Steps]] = {}

    def next_after(self, after: Steps) -> Steps:
        ends = self._ends.get(after, []) if self.count else []
        return ends[-self.count] if 0 < self.count <= len(ends) else after

    def add(self, after: Steps, end: Steps) -> None:
        if self.count:
            self._ends.setdefault(after, []).append(end)


class _Run:
    """One run of a workflow. A method takes the steps that its part waits for, and returns its last ones."""

    def __init__(self, cluster: Cluster, workflow: Manifest, made: list[Manifest], depth: int = 0) -> None:
        self._cluster = cluster
        self._notes = cluster.notes
        self._title = workflow.title
        self._workflow = evolve(workflow, spec=self._with_its_template(workflow.spec.required()))
        self._made = made
        self._depth = depth
        self._calls = 0
        self._libraries: dict[int, Mapping[str, Item]] = {}  # By the identity of their spec.
        name = workflow.name
        self._globals = {"workflow.name": name, "workflow.uid": name, "workflow.namespace": workflow.namespace}
        self._globals |= parameters(self._workflow.spec["arguments"], "workflow.parameters", {})

    def _with_its_template(self, spec: Item) -> Item:
        """The workflow's own fields and arguments override those of its workflowTemplateRef."""
        base = self._library(spec["workflowTemplateRef"]) if spec["workflowTemplateRef"] else None
        if base is None:
            return spec
        arguments = [each.data for source in (base, spec) for each in source["arguments"]["parameters"]]
        own = {key: each.data for key, each in spec.entries().items() if key != "workflowTemplateRef"}
        return base.holding(base.data | own | {"arguments": {"parameters": arguments}})

    def _library(self, reference: Item) -> Item | None:
        key = _key_of(reference)
        self._cluster.called_templates.add(key)
        template = self._cluster.workflow_templates.get(key)
        if template is None:
            self._notes.omit(f"The steps of templates that {self._title} calls, and that are not given", key[1])
            return None
        template.spec.required().entries()
        return template.spec

    def _templates_of(self, spec: Item) -> Mapping[str, Item]:
        if id(spec.data) not in self._libraries:
            self._libraries[id(spec.data)] = {each["name"].text(): each for each in spec["templates"]}
        return self._libraries[id(spec.data)]

    def whole(self, after: Steps) -> Steps:
        spec = self._workflow.spec
        if spec["suspend"].flag():
            self._cluster.note_inactive(self._title)
            return after
        if spec["workflowTemplateRef"]:  # Its template is not given.
            return after
        _SPEC_FIELDS.report_others(spec, self._notes, self._title)
        scope = _Scope(self._templates_of(spec), spec.holding(None), self._globals, self._workflow.name.rstrip("-"))
        entry_point = spec["entrypoint"]
        if not entry_point:
            self._notes.assume("Workflows without an entrypoint begin with their first template", self._title)
            entry_point = next((each["name"] for each in spec["templates"]), entry_point).required()
        end = self._template(_named(entry_point, scope), spec["arguments"], scope, after)
        self._globals["workflow.status"] = "Succeeded"
        return self._exit_handler(spec["onExit"], scope, end)

    def _exit_handler(self, name: Item, scope: _Scope, after: Steps) -> Steps:
        if not name:
            return after
        return self._template(_named(name, scope), name.holding(None), scope._replace(name=f"{scope.name}-exit"), after)

    def _template(self, template: Item, arguments: Item, scope: _Scope, after: Steps) -> Steps:
        if scope.is_doubtful and id(template.data) in scope.callers:
            self._notes.omit("The further turns of templates that call themselves until a result comes", scope.name)
            return after
        self._calls += 1
        if len(scope.callers) > _DEEPEST_CALL:
            raise template.fault(f"templates call each other deeper than the limit of {_DEEPEST_CALL}")
        if self._calls > MOST_STEPS or len(self._made) > MOST_STEPS:
            raise self._workflow.item.fault(f"this has more steps than the limit of {MOST_STEPS:,}")
        _TEMPLATE_FIELDS.report_others(template, self._notes, self._title)
        inputs = parameters(template["inputs"], "inputs.parameters", self._globals)
        inputs |= parameters(arguments, "inputs.parameters", scope.variables)
        scope = scope._replace(variables=self._globals | inputs, callers=(*scope.callers, id(template.data)))

        if template["steps"]:
            return self._steps(scope._replace(caller=template), after)
        if template["dag"]:
            return self._dag(scope._replace(caller=template), after)
        if template["container"] or template["script"] or template["containerSet"]:
            return self._pod(template, scope, after)
        if template["resource"]:
            return self._resource(template["resource"], scope, after)
        if template["suspend"]:
            return self._pause(template["suspend"]["duration"], scope, after)
        return after

    def _lanes(self, scope: _Scope) -> _Lanes:
        limits = [each["parallelism"].number() for each in (scope.caller, self._workflow.spec)]
        if any(limits):
            remark = "parallelism holds only among steps that could start together, which take their turns in order"
            self._notes.assume(remark, self._title, touches=WAITS)
        return _Lanes(min(filter(None, limits), default=0))

    def _steps(self, scope: _Scope, after: Steps) -> Steps:
        for parallel_steps in scope.caller["steps"]:
            lanes = self._lanes(scope)
            ends = [self._step(step, scope, after, lanes)[0] for step in parallel_steps]
            after = _joined(ends) or after
        return after

    def _dag(self, scope: _Scope, after: Steps) -> Steps:
        """A task waits for all that `depends` names, even if one would do. Upstream: evaluateDependsLogic."""
        dag = scope.caller["dag"]
        tasks = {task["name"].name(): task for task in dag["tasks"].required()}
        awaited = {name: _dependencies(task, tasks) for name, task in tasks.items()}
        targets = _checked(dag["target"], filled(dag["target"], scope.variables).split(), tasks)
        lanes = self._lanes(scope)
        ends: dict[str, Steps] = {}
        results: dict[str, str] = {}
        for name in _in_order(dag, awaited, targets or list(tasks)):
            task = tasks[name]
            before = _joined([ends[other] for other in awaited[name]]) or after
            runs = is_met(task["depends"].text(" && ".join(awaited[name])), results) if awaited[name] else True
            if runs is None:
                raise task["depends"].fault("is not tasks and their results, joined by &&, || and !")
            if runs:
                ends[name], results[name] = self._step(task, scope, before, lanes)
            else:
                self._notes.skip("Steps that do not run when all others succeed", f"{scope.name}-{name}")
                ends[name], results[name] = before, "Omitted"
        inner = {other for name in ends for other in awaited[name]}
        return _joined([end for name, end in ends.items() if name not in inner]) or after

    def _step(self, step: Item, scope: _Scope, after: Steps, lanes: _Lanes) -> tuple[Steps, str]:
        """Each turn of a step or a task. Also returns its result, as `depends` names it."""
        _STEP_FIELDS.report_others(step, self._notes, self._title)
        scope = scope._replace(name=f"{scope.name}-{step['name'].read(scalars.name, 'step')}")
        turns = loop_items(step, scope.variables)
        if turns is None:
            remark = "Loops whose items are known only when the workflow runs have one turn"
            self._notes.assume(remark, scope.name, touches=ALL_RESULTS)
            turns = [{}]
        first_made = len(self._made)
        ends = []
        result = "Skipped"
        for number, item in enumerate(turns):
            turn = scope._replace(
                variables={**scope.variables, **item}, name=f"{scope.name}-{number}" if item else scope.name
            )
            called = self._called(step, turn)
            if called is None:
                continue
            template, inner = called
            end = self._template(template, step["arguments"], inner, lanes.next_after(after))
            ends.append(self._exit_handler(step["onExit"], turn, end))
            lanes.add(after, ends[-1])
            result = "Daemoned" if template["daemon"].flag() else "Succeeded"
        end = _joined(ends) or after
        return end if lanes.count else self._folded(first_made, end, scope.name), result

    def _called(self, step: Item, scope: _Scope) -> tuple[Item, _Scope] | None:
        """The template that a step calls, with its scope. None if the step's condition is false."""
        runs = holds(filled(step["when"], scope.variables)) if step["when"].text() else True
        if runs is False:
            self._notes.skip("Steps whose condition is false", scope.name)
            return None
        if runs is None:
            self._notes.assume("Steps whose condition is not known beforehand all run", scope.name, touches=ALL_RESULTS)
            scope = scope._replace(is_doubtful=True)
        if step["inline"]:
            return step["inline"], scope
        if not step["templateRef"]:
            return _named(step["template"].required(), scope), scope
        reference = step["templateRef"]
        library = self._library(
            reference.holding({**reference.data, "name": filled(reference["name"], scope.variables)})
        )
        if library is None:
            return step.holding({}), scope
        scope = scope._replace(library=self._templates_of(library))
        return _named(reference["template"].required(), scope), scope

    def _folded(self, first_made: int, end: Steps, name: str) -> Steps:
        """The turns of a loop that are one identical pod each become one step with a count."""
        made = self._made[first_made:]
        if len(made) < 2 or end != tuple(each.step for each in made):
            return end
        first = made[0]
        if any(each.kind != step_pods.KIND or each.spec.data != first.spec.data for each in made):
            return end
        if any(step.name != f"{name}-{number}" or step.after is not end[0].after for number, step in enumerate(end)):
            return end
        step = Step(name, end[0].after, count=len(made))
        self._made[first_made:] = [evolve(first, step=step)]
        return (step,)

    def _pod(self, template: Item, scope: _Scope, after: Steps) -> Steps:
        workflow = self._workflow
        pod = StepPod(workflow, scope.caller, template, scope.variables, self._notes)
        step = Step(scope.name, after)
        nothing = template.holding(None)
        spec = template.holding(pod.data())
        self._made.append(evolve(workflow, kind=step_pods.KIND, item=nothing, metadata=nothing, spec=spec, step=step))
        if not template["daemon"].flag():
            return (step,)
        remark = "A daemon step runs for --duration like any other, and no step waits for it"
        self._notes.assume(remark, scope.name, touches=ALL_RESULTS)
        return after

    def _resource(self, resource: Item, scope: _Scope, after: Steps) -> Steps:
        self._notes.skip("The pods of resource steps themselves, which by default ask for nothing", self._title)
        if filled(resource["action"], scope.variables) not in ("create", "apply"):
            return after
        if not resource["successCondition"]:
            remark = "These wait for their object's end, although without a successCondition Argo goes on at once"
            self._notes.assume(remark, scope.name, touches=WAITS)
        step = Step(scope.name, after)
        ends: list[Steps] = [(step,)]
        for made in self._objects(resource["manifest"], scope.variables):
            if made.type != ("argoproj.io", "Workflow"):
                self._made.append(evolve(made, step=step))
            elif self._depth < _DEEPEST_CALL // 10:
                ends.append(_Run(self._cluster, made, self._made, self._depth + 1).whole(after))
            else:
                raise made.item.fault(f"workflows are nested deeper than the limit of {self._depth}")
        return _joined(ends)

    def _objects(self, manifest: Item, variables: Variables) -> Iterator[Manifest]:
        workflow = self._workflow
        if not manifest:
            self._notes.omit("Manifests that a workflow fetches from elsewhere", self._title)
            return
        text = filled(manifest, variables)
        for name in VARIABLE.findall(text):
            note_unknown(name, workflow, self._notes)
        # Without its braces, an unknown variable is plain text. That is an error only where a number is needed.
        for document in documents_in(manifest, VARIABLE.sub(lambda match: match[1].strip(), text)):
            for each in objects_in(document):
                made = each.manifest(workflow.arrival)
                yield evolve(made, namespace=made.metadata["namespace"].text(workflow.namespace))

    def _pause(self, duration: Item, scope: _Scope, after: Steps) -> Steps:
        text = filled(duration, scope.variables)
        if not text or VARIABLE.search(text):
            self._notes.assume(
                "Steps that suspend a workflow for no given time are resumed at once", scope.name, touches=WAITS
            )
            return after
        delay = (
            int(text) * SECOND if text.isdecimal() and len(text) < 10 else duration.holding(text).read(milliseconds, 0)
        )
        return (Step(scope.name, after, delay=delay),)


def _named(name: Item, scope: _Scope) -> Item:
    wanted = filled(name, scope.variables)
    if wanted not in scope.library:
        raise name.fault(f"there is no template called '{wanted}'{suggestion(wanted, list(scope.library))}")
    return scope.library[wanted]


def _joined(ends: Sequence[Steps]) -> Steps:
    return ends[0] if len(ends) == 1 else tuple(dict.fromkeys(chain.from_iterable(ends)))


def _dependencies(task: Item, tasks: Mapping[str, Any]) -> list[str]:
    if task["depends"].text():
        return _checked(task["depends"], [name for name, _ in TASK_RESULT.findall(task["depends"].text())], tasks)
    return _checked(task["dependencies"], [each.text() for each in task["dependencies"]], tasks)


def _checked(place: Item, names: list[str], tasks: Mapping[str, Any]) -> list[str]:
    for name in names:
        if name not in tasks:
            raise place.fault(f"there is no task called '{name}'{suggestion(name, list(tasks))}")
    return list(dict.fromkeys(names))


def _in_order(dag: Item, awaited: Mapping[str, list[str]], targets: list[str]) -> list[str]:
    """The targets and all that they need, each after those that it waits for."""
    needed = dict.fromkeys(targets)
    unvisited = list(targets)
    while unvisited:
        new = [name for name in awaited[unvisited.pop()] if name not in needed]
        needed |= dict.fromkeys(new)
        unvisited += new
    try:
        return [name for name in TopologicalSorter(awaited).static_order() if name in needed]
    except CycleError as error:
        raise dag.fault(f"tasks wait for each other: {' after '.join(error.args[1][::-1])}") from None
