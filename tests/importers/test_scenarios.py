"""`ykui import SCENARIO MORE...` adds to the scenario."""

import json

import pytest
import yaml
from attrs import evolve

from tests.importers.objects import GI, NODES, job, pod, spark, starts, template, thing, worker
from tests.importers.test_dumps import recorded
from tests.support.building import happenings
from yksched import load_scenario
from yksched.scenario.model import Caveat
from yksched.units import HOUR, MINUTE
from ykui.shipped import shipped_paths

SCENARIO = """
version: 2
yunikorn: '1.8'
description: Tonight.
until: 3h
grace: 7s
caveats: [{text: The sizes are a guess.}]
config:
  partitions:
    - name: default
      placementrules: [{name: provided}, {name: tag, value: namespace, create: true}]
      queues: [{name: root, submitacl: '*', queues: [{name: batch}, {name: web}]}]
nodes:
  - {name: w, count: 2, capacity: {cpu: 4, memory: 8Gi}, price: 0.5}
  - {name: spot, count: 0, capacity: {cpu: 4, memory: 8Gi}, autoscale: {min: 0, max: 3}}
apps:
  - {id: etl, queue: root.batch, pods: [{name: main, count: 2, resources: {cpu: 1}}]}
events:
  - {at: 1h, add_nodes: {name: late, count: 1, capacity: {cpu: 4, memory: 8Gi}}}
  - {at: 2h, kill: etl}
"""
QUEUES = "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: other}]}]}]"
WEB = job("web", pod_metadata={"labels": {"applicationId": "web", "queue": "root.web"}})


def daemon_set(name="agent", namespace="ops", **spec):
    return thing("DaemonSet", name, {"namespace": namespace}, spec={"template": template(**spec)})


def started(scenario):
    return {pod for _, _, pod, _ in happenings(scenario, "allocate")}


@pytest.fixture
def base(write):
    return write("base.yaml", SCENARIO)


@pytest.fixture
def manifest(write):
    return lambda *objects, name="more.yaml": write(name, yaml.safe_dump_all(objects))


@pytest.fixture
def earlier(imported, write):
    """Imports objects, and gives the file of that scenario."""

    def make(*objects, flags=NODES):
        imported(*objects, flags=flags)
        return write("earlier.yaml", imported.text)

    return make


@pytest.mark.parametrize("order", [1, -1])
def test_all_of_the_scenario_stays(imported, base, manifest, order):
    before = load_scenario(base)
    after = imported.files(*[base, manifest(WEB)][::order])
    assert [app.id for app in after.apps] == ["etl", "web"]
    assert evolve(after, apps=after.apps[:1], caveats=after.caveats[:1]) == before
    assert after.caveats[0] == Caveat("The sizes are a guess.") and len(after.caveats) == 3
    assert started(after) == {"etl/main-0", "etl/main-1", "web/web-0"}


@pytest.mark.parametrize("path", shipped_paths(), ids=lambda path: path.stem)
def test_a_shipped_scenario_is_found_by_name_and_comes_through_unchanged(imported, path):
    assert imported.files(path.stem) == load_scenario(path)


def test_a_scenario_as_json_with_its_config_in_another_file(imported, write, manifest):
    write("queues.yaml", QUEUES)
    data = yaml.safe_load(SCENARIO) | {"config": "queues.yaml"}
    scenario = imported.files(write("base.json", json.dumps(data)), manifest(WEB))
    assert len(scenario.apps) == 2 and "name: other" in imported.text


def test_options_apply_to_what_is_added(imported, base, manifest):
    flags = "--duration 5m --copies 2 --every 1m --until 4h --yunikorn 1.7 --nodes count=1,cpu=2,memory=1Gi"
    scenario = imported.files(base, f"{manifest(WEB)}@10m", *flags.split())
    etl, web = scenario.apps
    assert (etl.at, etl.count, etl.pods[0].duration) == (0, None, None)
    assert (web.at, web.count, web.pods[0].duration) == (10 * MINUTE, 2, 5 * MINUTE)
    assert (scenario.until, scenario.rules.release) == (4 * HOUR, "1.7")
    assert [group.name for group in scenario.nodes] == ["w", "spot", "node-0"]


def test_a_schedule_fires_until_the_scenario_ends_and_later_work_is_warned_of(imported, base, manifest):
    hourly = thing("CronJob", spec={"schedule": "@hourly", "jobTemplate": {"spec": WEB["spec"]}})
    assert [group.delay for group in imported.files(base, manifest(hourly)).apps[1].pods] == [0, HOUR, 2 * HOUR]
    imported.files(base, f"{manifest(WEB)}@5h")
    assert "it arrives after the run has ended, at 3h" in imported.said


def test_another_config_needs_the_option(imported, base, write):
    queues = write("queues.yaml", QUEUES)
    assert "To replace those, give this file with --config" in imported.error(base, queues)
    scenario = imported.files(base, "--config", queues)
    assert [path for path, _ in scenario.config.default.root.walk()] == ["root", "root.other"]
    assert len(scenario.apps) == 1 and "replaces the scenario's" in imported.said


def test_the_same_config_or_the_first_needs_no_option(imported, base, write, earlier):
    same = write("same.yaml", yaml.safe_dump(yaml.safe_load(SCENARIO)["config"]))
    assert imported.files(base, same) == load_scenario(base)
    assert imported.files(earlier(WEB), same).config == load_scenario(base).config


def test_the_new_config_replaces_later_config_events_too(imported, write):
    later = QUEUES.replace("other", "third")
    base = write("base.yaml", f"{SCENARIO}  - {{at: 90m, config: {{{later}}}}}\n")
    scenario = imported.files(base, "--config", write("queues.yaml", QUEUES))
    assert later != QUEUES and scenario.events[-1].change.config == scenario.config
    assert "also replaces 1 config event, at 1h 30m" in " ".join(imported.said.split())


def test_a_scenario_given_as_the_config_adds_only_that(imported, base, manifest):
    scenario = imported.files(manifest(WEB), "--config", base)
    assert [app.id for app in scenario.apps] == ["web"] and scenario.config == load_scenario(base).config


def test_in_version_1_the_added_pods_ask_for_no_slot(imported, write, manifest):
    scenario = imported.files(write("old.yaml", SCENARIO.replace("version: 2", "version: 1")), manifest(WEB))
    assert not scenario.shim and starts(scenario)["web/web-0"] == 0


def test_pods_without_an_app_id_join_their_namespaces_app(imported, manifest):
    first = manifest(job("first"), name="first.yaml")
    imported.files(f"{first}@10m", *NODES)
    base = manifest(yaml.safe_load(imported.text), name="base.yaml")
    scenario = imported.files(base, f"{manifest(job('second'))}@4m")
    app = "yunikorn-default-autogen"
    assert starts(scenario) == {f"{app}/second-0": 4 * MINUTE, f"{app}/first-0": 10 * MINUTE}


def test_a_spark_job_that_is_submitted_again_gets_its_own_id(imported, earlier, manifest):
    assert [app.id for app in imported.files(earlier(spark()), manifest(spark())).apps] == ["x", "default-x"]


@pytest.mark.parametrize(
    ("work", "cause"),
    [(WEB, "has an app called web already"), (job(), "has x in the app"), (pod(), "two pods are called 'x'")],
)
def test_the_same_work_twice_is_an_error(ykui, earlier, manifest, work, cause):
    result = ykui("import", earlier(work), manifest(work), "-o", "twice.yaml")
    assert result.code == 2 and cause in result.err


def test_a_new_daemon_set_runs_on_the_scenarios_nodes(imported, base, manifest):
    scenario = imported.files(base, manifest(daemon_set(nodeSelector={"kubernetes.io/os": "linux"})))
    assert [group.required_node for group in scenario.apps[1].pods] == ["w-0", "w-1"]
    assert [group.occupied.get("vcore") for group in scenario.all_nodes] == [None, 1000, 1000]
    assert all(group.labels == {"kubernetes.io/os": "linux"} for group in scenario.all_nodes)
    assert len(started(scenario)) == 4


def test_other_schedulers_pods_split_a_group_only_where_its_nodes_differ(imported, base, manifest):
    everywhere = imported.files(base, manifest(daemon_set(namespace="kube-system"))).nodes[0]
    assert (everywhere.name, everywhere.count, everywhere.occupied["vcore"]) == ("w", 2, 1000)
    on_one = pod("dns", {"namespace": "kube-system"}, nodeName="w-1")
    nodes = imported.files(base, manifest(on_one)).nodes[:2]
    assert [(group.names(), group.occupied.get("vcore"), group.price) for group in nodes] == [
        (["w-0"], None, 0.5),
        (["w-1"], 1000, 0.5),
    ]


def test_new_nodes_get_the_scenarios_daemon_sets(imported, earlier):
    base = earlier(daemon_set(nodeSelector={"tier": "a"}), worker("n", {"tier": "a"}))
    size = "cpu=8,memory=8Gi"
    options = [f"name=a,count=2,{size},label=tier=a", f"name=b,{size}", f"name=pool,max=2,{size},label=tier=a"]
    scenario = imported.files(base, *(f"--nodes={each}" for each in options))
    assert [group.required_node for group in scenario.apps[0].pods] == ["n", "a-0", "a-1"]
    assert scenario.pools[0].occupied["vcore"] == 1000 and scenario.pools[0].capacity["memory"] == 8 * GI


def test_a_label_that_the_first_import_dropped_is_warned_of(imported, earlier, manifest):
    imported.files(earlier(worker("n", {"tier": "a"})), manifest(pod(nodeSelector={"tier": "a"})))
    assert "No node has the label tier. An import keeps only" in imported.said


def test_a_scenario_in_a_folder_is_left_out(imported, base, manifest, tmp_path):
    manifest(WEB)
    assert [app.id for app in imported.files(tmp_path).apps] == ["web"]
    assert "Scenarios in a folder" in imported.said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("base.yaml pod-slots", "is a second scenario"),
        ("base.yaml@5m", "takes no @TIME"),
        ("base.yaml --nodes name=w,count=3,cpu=4,memory=8Gi", "has nodes called w already"),
        ("base.yaml --nodes name=spot,max=9", "has nodes called spot already"),
        ("base.yaml --nodes name=late,cpu=4,memory=8Gi", "has nodes called late already"),
        ("dump.json base.yaml", "a state dump cannot be added"),
        ("base.yaml jobs.csv --map at=At,cpu=Cpu", "the history in jobs.csv cannot be added"),
        ("joined.yaml", "follows a scenario in the same file"),
        ("unversioned.yaml", "has no 'version: 2'"),
    ],
)
def test_what_cannot_be_combined_is_an_error(imported, base, write, arguments, cause):
    write("dump.json", json.dumps(recorded()))
    write("jobs.csv", "At,Cpu\n5m,1\n")
    write("joined.yaml", f"{SCENARIO}---\n{yaml.safe_dump(WEB)}")
    write("unversioned.yaml", f"nodes: []\nconfig: {{{QUEUES}}}")
    assert cause in imported.error(*arguments.split())


def test_the_scenario_is_not_overwritten(ykui, base, manifest):
    result = ykui("import", base, manifest(WEB), "-o", base, "--force")
    assert result.code == 2 and "is an input of this command" in result.err
