"""Argo's workflows."""

import pytest
import yaml

from tests.importers.objects import GI, NODES, container, thing
from yksched.results.sources import simulate
from yksched.units import MINUTE, SECOND

FLAGS = (*NODES, "--duration", "5m")
NODE = "--nodes cpu=16,memory=64Gi"
WORK = {"name": "work", "container": container()}


def workflow(main, *others, **spec):
    return thing(
        "Workflow", "w", spec={"entrypoint": "main", "templates": [{"name": "main", **main}, WORK, *others], **spec}
    )


def step(name, template="work", **more):
    return {"name": name, "template": template, **more}


def dag(*tasks, **more):
    return {"dag": {"tasks": list(tasks), **more}}


def steps(*groups, **more):
    return {"steps": [list(group) for group in groups], **more}


def given(**values):
    return {"parameters": [{"name": name, "value": value} for name, value in values.items()]}


@pytest.fixture
def order(imported):
    """What each app comes after, without the workflow's name."""

    def read(*objects, flags=FLAGS):
        apps = imported(*objects, flags=flags).apps
        return {app.id.removeprefix("w-"): " ".join(each.removeprefix("w-") for each in app.after) for app in apps}

    return read


def peak_and_end(scenario):
    queue = simulate(scenario).queues["root.default"]
    return queue.peak_usage.get("vcore"), queue.finished_ms // MINUTE


def test_spark_jobs_run_one_after_another(case):
    assert peak_and_end(case("argo-order.yaml", "--nodes count=2,cpu=16,memory=64Gi --duration 10m")) == (5000, 30)


def test_container_steps_are_pods(case):
    scenario = case("argo-steps.yaml", f"{NODE} --duration 5m")
    assert (scenario.pod_count, *peak_and_end(scenario)) == (4, 4000, 15)


def test_a_template_that_nothing_calls_makes_nothing(case):
    scenario = case("argo-unused.yaml", f"{NODE} --duration 5m")
    assert (scenario.pod_count, {app.id: app.after for app in scenario.apps}) == (2, {"w-a": (), "w-b": ("w-a",)})


def test_steps_nested_templates_and_the_exit_handler(order):
    inner = {"name": "inner", **steps([step("x")], [step("y")])}
    main = steps([step("a")], [step("b"), step("c", "inner")], [step("d")])
    expected = {"a": "", "b": "a", "c-x": "a", "c-y": "c-x", "d": "b c-y", "exit": "d"}
    assert order(workflow(main, inner, onExit="work")) == expected


def test_only_the_tasks_that_follow_success_run(order):
    tasks = [
        step("a"),
        step("mend", depends="a.Failed || a.Errored"),
        step("after-mend", depends="mend"),
        step("never", when="{{workflow.parameters.mode}} == full", depends="a"),
        step("b", depends="never && (a.Succeeded || mend) && !a.Skipped"),
    ]
    assert order(workflow(dag(*tasks), arguments=given(mode="quick"))) == {"a": "", "b": "a"}


def test_a_target_runs_only_what_it_needs(order):
    tasks = [step("a"), step("b", dependencies=["a"]), step("c", dependencies=["a"])]
    assert order(workflow(dag(*tasks, target="c"))) == {"a": "", "c": "a"}


@pytest.mark.parametrize(
    ("loop", "count"),
    [
        ({"withItems": ["x", "y"]}, 2),
        ({"withParam": '[{"a": {"b": 1}}, 2, 3]'}, 3),
        ({"withSequence": {"count": "5"}}, 5),
        ({"withSequence": {"start": "7", "end": "4"}}, 4),
        ({"withParam": "{{steps.a.outputs.result}}"}, 1),
        ({"withParam": "{{=toJson(filter([1, 3], {# > 1}))}}"}, 1),
    ],
)
def test_identical_turns_of_a_loop_are_one_entry(imported, loop, count):
    turns, last = imported(workflow(steps([step("each", **loop)], [step("last")])), flags=FLAGS).apps
    assert (turns.size, last.after) == (count, ("w-each",))
    assert ("known only when the workflow runs" in imported.said) == (count == 1)


def test_parallelism_makes_turns_wait(imported):
    main = steps([step("each", withSequence={"count": "5"})], parallelism=2)
    assert peak_and_end(imported(workflow(main), flags=FLAGS)) == (2000, 15)


def test_a_pause_is_a_delay(imported):
    pause = {"name": "pause", "suspend": {"duration": "90"}}
    main = steps([step("first", "pause")], [step("a")], [step("second", "pause")], [step("b")])
    a, b = imported(workflow(main, pause), flags=FLAGS).apps
    assert (a.at, b.after, b.delay) == (90 * SECOND, ("w-a",), 90 * SECOND)


def test_a_pod_takes_its_parameters_its_patch_and_the_workflows_settings(imported):
    patch = "containers: [{name: main, resources: {requests: {memory: '{{inputs.parameters.size}}'}}}]"
    sized = {
        "name": "sized",
        "inputs": given(size="1Gi"),
        "script": container("2"),
        "sidecars": [container("500m", name="proxy")],
        "podSpecPatch": patch,
        "retryStrategy": {"limit": "3"},
    }
    main = steps([step("a", "sized", arguments=given(size="{{item}}"), withItems=["4Gi", "6Gi"])])
    manifest = workflow(main, sized, podMetadata={"labels": {"queue": "root.etl"}}, nodeSelector={"disk": "ssd"})
    small, large = imported(manifest, flags=FLAGS).apps
    assert [app.pods[0].resources for app in (small, large)] == [
        {"vcore": 2500, "memory": memory * GI, "pods": 1} for memory in (4, 6)
    ]
    assert (small.queue, small.backoff_limit, small.pods[0].restart) == ("root.etl", 3, True)
    assert small.pods[0].constraints.selector == (("disk", "ssd"),)


def test_a_called_template_is_not_submitted_itself(order, imported):
    library = thing("WorkflowTemplate", "library", spec={"templates": [WORK]})
    call = {"name": "a", "templateRef": {"name": "library", "template": "work"}}
    assert order(library, workflow(steps([call], [step("b")]))) == {"a": "", "b": "a"}
    assert order(library) == {"library": ""}
    assert order(workflow(steps([call], [step("b")]))) == {"b": ""} and "that are not given: library" in imported.said


def test_a_template_that_calls_itself_on_a_result_runs_once(order):
    main = steps([step("flip")], [step("again", "main", when="{{steps.flip.outputs.result}} == tails")])
    assert order(workflow(main)) == {"flip": ""}


def test_each_copy_and_each_scheduled_run_has_its_own_order(order):
    manifest = workflow(steps([step("a")], [step("b")]))
    copies = order(manifest, flags=(*FLAGS, "--copies", "2", "--every", "1m"))
    assert copies == {"a-copy0": "", "a-copy1": "", "b-copy0": "a-copy0", "b-copy1": "a-copy1"}
    hourly = thing("CronWorkflow", "w", spec={"schedules": ["0 * * * *"], "workflowSpec": manifest["spec"]})
    assert order(hourly, flags=(*FLAGS, "--until", "2h")) == {"0-a": "", "0-b": "0-a", "1-a": "", "1-b": "1-a"}


def test_many_steps_after_many_others_wait_through_one_app(imported):
    main = steps(*([step(f"{stage}{number}") for number in range(30)] for stage in "ab"))
    scenario = imported(workflow(main), flags=FLAGS)
    assert sum(len(app.after) for app in scenario.apps) == 60
    assert peak_and_end(scenario) == (30_000, 10)


def test_a_chain_may_be_longer_than_pythons_stack(order):
    tasks = [step(f"t{number}", depends=f"t{number - 1}" if number else "") for number in range(1200)]
    assert order(workflow(dag(*tasks)))["t1199"] == "t1198"


@pytest.mark.parametrize(
    ("main", "cause"),
    [
        (steps([step("a", "wrok")]), "there is no template called 'wrok'; did you mean 'work'?"),
        (dag(step("a", depends="b")), "there is no task called 'b'"),
        (dag(step("a", depends="b"), step("b", depends="a")), "tasks wait for each other: a after b after a"),
        (dag(step("a"), step("b", depends="a &&")), "is not tasks and their results"),
        (steps([step("a", "main")]), "templates call each other deeper than the limit of 50"),
        (steps([step("a", withSequence={"count": "999999999"})]), "more items than the limit of 20,000"),
    ],
)
def test_faults(imported, write, main, cause):
    assert cause in " ".join(imported.error(write("w.yaml", yaml.safe_dump(workflow(main)))).split())


def test_a_spark_job_with_a_generated_name_is_called_after_its_step(order):
    job = {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"generateName": "agg-"},
        "spec": {"type": "Scala", "driver": {"cores": 1}, "executor": {"cores": 1, "instances": 2}},
    }
    spark = {"name": "spark", "resource": {"action": "create", "manifest": yaml.safe_dump(job)}}
    main = steps([step("daily", "spark")], [step("weekly", "spark")])
    assert order(workflow(main, spark)) == {"daily": "", "weekly": "daily"}
