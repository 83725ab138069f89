"""Small scenarios in which it is easy to name the wrong cause, or to give advice that does not work."""

import pytest

from tests.why.helpers import CASES, NO_HURRY, start_of, with_events

MINUTE = 60_000


@pytest.fixture
def ask(ykui):
    def run(case, pod, *options):
        return ykui("why", CASES / f"{case}.yaml", pod, "--json", *NO_HURRY, *options).json

    return run


def test_a_pod_with_a_required_node_cannot_preempt_without_headroom(ask):
    answer = ask("daemonset", "agent/probe-0")
    assert answer["reason"] == "cluster_full"
    assert "A pod with a required node cannot preempt while it lacks headroom." in answer["message"]


def test_half_empty_nodes_are_not_called_full(ask):
    answer = ask("fragmented-night", "train-0/tg-worker-0", "--at", "2h20m")
    assert "255 cores are free, but at most 22 on one node, and it needs 28." in answer["message"]
    assert "full" not in answer["message"]
    assert answer["scattered"] == {"resource": "vcore", "asked": 28_000, "free": 255_000, "most_on_one_node": 22_000}


def test_bin_packing_from_the_start_turns_forty_minutes_into_one_second(ask):
    answer = ask("fragmented-night", "train-0/worker-0", "--at", "2h20m")
    [remedy] = [each for each in answer["remedies"] if "binpacking" in each["change"]]
    assert remedy["change"] == "From the start of the run: set the nodesortpolicy to binpacking."
    assert answer["starts_anyway_at"] // MINUTE == 160
    assert remedy["starts_at"] == 120 * MINUTE + 1000
    path = CASES / "fragmented-night.yaml"
    assert start_of("train-0/worker-0", with_events(path.read_text(), remedy["events"]), path) == remedy["starts_at"]


@pytest.mark.parametrize(("pod", "starts_at"), [("spark/e-0", 31_000), ("spark/tg-e-0", 30_000)])
def test_a_gang_is_given_room_for_all_its_members(ask, pod, starts_at):
    [remedy] = ask("gang-advice", pod, "--at", "30s")["remedies"]
    assert remedy["change"] == "Add 4 nodes with 4 cores each (16 cores in all)."
    assert remedy["starts_at"] == starts_at


def test_a_pod_that_is_larger_than_every_node(ask):
    answer = ask("never-fits", "big/p-0", "--at", "10s")
    assert answer["message"].startswith("No node is large enough: it needs 10 cores, and the largest node has 8.")
    assert answer["unblock"] == "Add 1 node with 10 cores."


def test_the_guarantee_that_stops_preemption_is_named(ask):
    answer = ask("no-victim-cause", "want/w-0", "--at", "1m")
    assert "root.owed is already above its guarantee of memory (3Gi > 1Gi)" in answer["preemption"]["message"]
    remedy = answer["remedies"][1]
    assert remedy["change"] == "Raise the guarantee of root.owed by 3Gi of memory, to memory 4Gi."
    assert [(loss["app"], loss["preempted"]) for loss in remedy["losses"]] == [("other", 1)]


def test_no_maximum_is_blamed_that_the_config_does_not_have(ask):
    message = ask("phantom-maximum", "late/w-0")["message"]
    assert "root.dept, which has no maximum of its own, but alone fills the cluster" in message


def test_a_placeholder_of_a_completing_app_goes_before_the_gangs_timeout(ask):
    answer = ask("placeholder-expiry", "batch/tg-pool-3", "--at", "50s")
    assert "is Completing, so this placeholder is told to go at +00:01:11.000" in answer["message"]
    assert answer["gang"]["deadline"] == 71_000
    assert "because its app had finished" in ask("placeholder-expiry", "batch/tg-pool-3")["message"]


def test_the_maximum_is_raised_for_the_pods_ahead_too(ask):
    answer = ask("pods-ahead", "job/p-9", "--at", "10s")
    [remedy] = answer["remedies"]
    assert answer["unblock"] == remedy["change"] == "Raise the maximum of root.etl by 6 cores, to vcore 10."
    assert remedy["starts_at"] == 10_000


def test_a_boot_is_named_wherever_waits_are_added_up(ask, ykui):
    for subject in ("etl", "root"):
        top = ask("boot", subject)["top"][0]
        # Eight executors wait from 2.5 s to 2m 10s, and all ten wait 2.5 s for the shim.
        assert (top["reason"], top["autoscaler"], top["ms"]) == ("no_node", "node_is_booting", 8 * 127_500)
    row = "98%        17m  waiting for a node to boot"
    assert row in ykui("why", CASES / "boot.yaml", "etl").out
    assert row in ykui("run", CASES / "boot.yaml", "--explain").out


@pytest.mark.parametrize(("number", "change"), [(0, "from 0 to 1."), (2, "from 0 to 3, and its max to 3.")])
def test_only_its_pool_can_bring_a_required_node(ykui, write, number, change):
    text = (CASES / "required-pool-node.yaml").read_text().replace("pool-0", f"pool-{number}")
    [remedy] = ykui("why", write("case.yaml", text), "a/ds-0", "--at", "10s", "--json", *NO_HURRY).json["remedies"]
    assert remedy["change"] == f"Raise the min of the pool pool {change}"
    assert start_of("a/ds-0", with_events(text, remedy["events"])) == remedy["starts_at"] == 130_000


def test_a_deadlock_of_drivers_is_not_put_down_to_the_shim(ask):
    answer = ask("drivers-deadlock", "load-0/executor-0")
    assert (answer["reason"], answer["t"], answer["used"]) == ("cluster_full", 3500, 4000)
    assert answer["unblock"] == "Add 1 node like box-0 with 2 cores and 16Gi of memory."
    of_root = ask("drivers-deadlock", "root")
    assert (of_root["top"][0]["reason"], of_root["top"][0]["ms"]) == ("cluster_full", 8 * 60 * MINUTE)
    assert of_root["never_start"] == 8


def test_run_explains_a_deadlock_of_drivers_too(ykui):
    out = ykui("run", CASES / "drivers-deadlock.yaml", "--explain").out
    assert "100%         8h  the cluster out of vcore" in out
    assert "8 pods can never start. That wait is counted up to +01:00:03.500." in out


def test_a_guarantee_is_not_blamed_alone_when_the_pods_own_leaf_holds_the_room(ask):
    assert ask("same-leaf", "rush/rank-0")["preemption"]["message"] == (
        "It cannot preempt: root.train would go above its guarantee (nvidia.com/gpu 16 + 8 > 16). All the room that "
        "it needs is held in its own queue, root.train, whose pods are never its victims, whatever their priority."
    )
    assert "all_held_in" not in ask("no-victim-cause", "want/w-0", "--at", "1m")["preemption"]


@pytest.mark.parametrize(
    ("at", "subject", "sentence"),
    [
        ("30s", "solo", "There is no node yet."),
        ("30s", "root", "maximum     vcore 0, memory 0, pods 0"),
        ("5m", "second", "The cluster has too little free: vcore 3 + 3 > 3.92, the sum of all nodes."),
    ],
)
def test_the_node_that_an_import_invents_is_in_no_sum(ykui, write, at, subject, sentence):
    text = (CASES / "only-a-pool.yaml").read_text()
    pod = text.partition("---")[2]
    write("input.yaml", text)
    write("second.yaml", pod.replace("solo", "second"))
    assert ykui("import", "input.yaml", "second.yaml@4m", "-o", "o.yaml").code == 0
    out = ykui("why", "o.yaml", subject, "--at", at).out
    assert sentence in out
    assert "0.001" not in out
    assert " 1Mi" not in out
