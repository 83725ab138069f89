"""The `spark` key of a pod group, as people write it."""

import pytest

from yksched import InputError, parse_scenario
from yksched.scenario.spark import Dynamic, Tasks
from yksched.scenario.writing import scenario_to_yaml


def built(spark, more="count: 2"):
    group = f"  - name: e\n    resources: {{vcore: 1}}\n    {more}\n    spark: {spark}\n"
    return parse_scenario(f"version: 2\napps:\n- id: x\n  pods:\n{group}", "s.yaml")


def spark_of(text):
    return built(text).apps[0].pods[0].spark


@pytest.mark.parametrize("text", ["200x30s 5m", "200 x 30s  1x5m", "200×30s, 5m"])
def test_the_ways_to_write_tasks(text):
    assert spark_of(f"{{tasks: '{text}'}}").stages[0].tasks == (Tasks(200, 30_000), Tasks(1, 300_000))


def test_a_stage_reads_the_one_before_unless_it_says_otherwise():
    stages = spark_of("{stages: [1s, 2s, {tasks: 3s, after: 0}, {name: z, work: 1h, tasks: 60}]}").stages
    assert [(each.name, each.reads, each.after, each.work) for each in stages] == [
        ("0", (), (), 1000),
        ("1", ("0",), (), 2000),
        ("2", (), ("0",), 3000),
        ("z", ("2",), (), 3_600_000),
    ]


@pytest.mark.parametrize(
    "spark",
    [
        "{work: 10h, tasks: 600, dynamic: true}",
        "{tasks: 3x1s500ms 7ms 2h, slots: 3, dynamic: {min: 1, max: 9, ratio: 0.5, shuffle_timeout: 0s}}",
        "{stages: [1s, {tasks: 2s, after: []}, {name: j, tasks: 3s, reads: [0, 1], caches: true}, {delay: 1m}]}",
    ],
)
def test_it_is_written_as_it_was_read(spark):
    assert parse_scenario(scenario_to_yaml(built(spark))).apps[0].pods[0].spark == spark_of(spark)


def test_a_job_without_a_maximum_counts_with_the_pods_of_its_widest_step():
    stages = "[300x1s, {tasks: 200x1s, after: []}, {tasks: 400x1s, reads: [0, 1]}, 400x1s]"
    scenario = built(f"{{stages: {stages}, slots: 4, dynamic: true}}")
    assert (scenario.apps[0].pods[0].spark.dynamic, scenario.pod_count) == (Dynamic(), 125)


@pytest.mark.parametrize(
    ("spark", "cause"),
    [
        ("{work: 10h}", "'tasks' is missing"),
        ("{tasks: 100}", "'100' does not say how long the tasks are; write 200x30s, or give work too"),
        ("{tasks: '1,000x5s'}", "'1,000' is not a whole number"),
        ("{work: 1s, tasks: 2000}", "work: it is the time of all tasks together, and leaves less than 1ms for each"),
        ("{stages: [1s], tasks: 1s}", "give stages, or else work and tasks"),
        ("{stages: []}", "its executors have no stage to run"),
        ("{stages: [{name: load, tasks: 1s}, {tasks: 1s, reads: lod}]}", "no stage called 'lod'; did you mean 'load'"),
        ("{stages: [1s, {name: 0, tasks: 1s}]}", "two stages are called '0'"),
        ("{stages: [{name: a, tasks: 1s, after: b}, {name: b, tasks: 1s}]}", "wait for each other: a after b after a"),
        ("{tasks: 1s, dynamic: {min: 5, max: 3}}", "min: 5 is above the max of 3"),
        ("{tasks: 1s, dynamic: {max: 1}}", "count: 2 is above the dynamic max of 1"),
        ("{tasks: 1s, dynamic: {ratio: 0}}", "with 0 it would never ask for an executor"),
        ("{tasks: 1s, min_registered: 80%}", "'80%' is not a share from 0 to 1"),
        ("{tasks: 2000000000x1s}", "the limit of 1,000,000,000"),
        ("{tasks: 1000000000x300d}", "longer than the limit of 10,000,000 hours"),
        ("{tasks: 3000000x1s, dynamic: true}", "3,000,000 pods, more than the limit of 2,000,000"),
    ],
)
def test_what_is_wrong_with_the_work(spark, cause):
    with pytest.raises(InputError, match=r"s\.yaml:\d+") as error:
        built(spark)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("key", "cause"),
    [("duration: 1h", "not for Spark's executors"), ("count: 0", "0 executors would never do the work")],
)
def test_what_is_wrong_with_the_executors(key, cause):
    with pytest.raises(InputError, match=cause):
        built("{tasks: 1s}", key)
