"""What an import stores for `diff` and `sweep`: its caveats, and which pods follow the nodes."""

from tests.importers.objects import NODES, job, pod, template, thing, worker
from yksched.constraints import Constraints, Toleration
from yksched.scenario.apps import DaemonSet
from yksched.scenario.model import Topic

ALL = tuple(Topic)
IN_A_CLUSTER = {"creationTimestamp": "2026-01-01T00:00:00Z"}


def caveats(scenario):
    """Without the one on grace periods, which every import of pods has."""
    return [(each.text, each.touches) for each in scenario.caveats if each.touches != (Topic.PREEMPTIONS,)]


def test_an_assumed_duration_is_a_caveat_only_if_some_pod_ends(imported):
    flags = (*NODES, "--duration", "30m")
    assert caveats(imported(job(), flags=flags)) == [
        ("Pods that end at all run for 30m, from their start or from time 0.", ALL)
    ]
    assert caveats(imported(job())) == [("Pods run for ever; ykui import --duration gives them a run time.", ALL)]
    assert caveats(imported(thing("Deployment", spec={"template": template()}), flags=flags)) == []


def test_only_omissions_that_can_change_a_result_are_caveats(imported):
    objects = worker(), thing("Service"), thing("PodTemplate"), job(suspend=True)
    assert caveats(imported(*objects)) == [("Left out: Kinds that ykui does not read: PodTemplate.", ALL)]
    assert "Service and PodTemplate" in imported.said


def test_a_pool_is_a_caveat_while_its_boot_time_is_a_guess(imported):
    pool = "name=p,count=1,max=3,cpu=4,memory=8Gi"
    assert caveats(imported(worker(), flags=("--nodes", pool))) == [
        ("p has 0 to 3 nodes. A node takes 2m to boot.", (Topic.WAITS, Topic.COST))
    ]
    assert caveats(imported(worker(), flags=("--nodes", f"{pool},boot=1m"))) == []


def test_an_assumed_size_is_a_caveat(imported, write):
    scenario = imported.files(write("spark.conf", "spark.executor.memory 4g\n"), *NODES)
    text, touches = caveats(scenario)[0]
    assert text.startswith("A properties file is for a job in Java") and touches == (Topic.WAITS, Topic.COST)


def test_a_daemon_set_keeps_its_choice_of_nodes(imported):
    agent = thing("DaemonSet", "agent", spec={"template": template(nodeSelector={"tier": "a"})})
    scenario = imported(agent, worker("a", {"tier": "a"}), worker("b", {"tier": "b"}), flags=())
    (pods,) = scenario.apps[0].pods
    assert (pods.required_node, pods.daemon_set) == ("a", DaemonSet("agent", Constraints((("tier", "a"),))))
    assert [group.labels for group in scenario.nodes] == [{"tier": "a"}, {"tier": "b"}]


def test_a_listed_pod_of_a_daemon_set_is_marked_if_its_node_is_given(imported):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    metadata = IN_A_CLUSTER | {"ownerReferences": [{"kind": "DaemonSet", "name": "agent"}]}
    member = pod("agent-x", metadata, schedulerName="yunikorn", nodeName="n", affinity=affinity)
    assert imported(member, worker()).apps[0].pods[0].daemon_set == DaemonSet("agent")
    assert imported(member).apps[0].pods[0].daemon_set is None


def test_a_running_pod_keeps_what_it_would_need_on_another_node(imported):
    tolerations = [{"key": key, "operator": "Exists"} for key in ("gpu", "node.kubernetes.io/not-ready")]
    spec = {"schedulerName": "yunikorn", "nodeName": "n", "nodeSelector": {"tier": "a"}, "tolerations": tolerations}
    scenario = imported(pod("x", IN_A_CLUSTER, **spec), worker("n", {"tier": "a"}), flags=())
    assert scenario.apps[0].pods[0].constraints == Constraints((("tier", "a"),), tolerations=(Toleration("gpu"),))
    assert scenario.nodes[0].labels == {"tier": "a"}


def test_a_history_has_its_caveats_too(imported, write):
    table = write("jobs.csv", "At,Run,Cpu\n0s,5m,1\n")
    scenario = imported.files(table, "--map", "at=At,duration=Run,cpu=Cpu", *NODES)
    no_memory = "Jobs ask for no memory, since --map names no column for it."
    assert (no_memory, (Topic.WAITS, Topic.COST)) in caveats(scenario)
