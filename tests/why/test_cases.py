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
    assert "is Completing, so this placeholder is told to go at 00:01:11.000" in answer["message"]
    assert answer["gang"]["deadline"] == 71_000
    assert "because its app had finished" in ask("placeholder-expiry", "batch/tg-pool-3")["message"]


def test_the_maximum_is_raised_for_the_pods_ahead_too(ask):
    answer = ask("pods-ahead", "job/p-9", "--at", "10s")
    [remedy] = answer["remedies"]
    assert answer["unblock"] == remedy["change"] == "Raise the maximum of root.etl by 6 cores, to vcore 10."
    assert remedy["starts_at"] == 10_000
