"""One poll as a whole: its JSON, its release, and what is shown when parts are missing."""

import json

import pytest

from tests.support.server import EVENTS, METRICS
from yksched.rules.releases import RELEASES
from ykui.live.cluster import LiveCluster
from ykui.observed.client import Client
from ykui.observed.pacing import pause_after
from ykui.observed.poller import Poller


def claim_version(server, version):
    body = json.dumps([{"rmBuildInformation": [{"buildVersion": version}]}]).encode()
    server.routes["/ws/v1/clusters"] = lambda handler: handler.answer(200, body)


def test_once_gives_each_pending_pod_its_reason_and_yunikorns_own_log(ykui, server):
    snapshot = ykui("attach", server.url + "/ws/v1/", "--once", "--json").json
    pending = {each["pod"]: each for each in snapshot["pending"]}
    reasons = [pending[pod]["reason"] for pod in ("toy/worker-3", "query-1/worker-1", "query-2/worker-0")]
    assert reasons == ["queue_max", "user_limit", "max_applications"]
    assert pending["query-1/worker-1"]["allocationLog"][0]["message"] == "Not enough user quota"
    assert "selectors" in pending["wide/task-1"]["caveat"]
    assert pending["toy/worker-3"]["waited_ms"] == 87_000
    assert (len(snapshot["queues"]), len(snapshot["nodes"]), snapshot["nodes_tried"]) == (5, 4, "not exported")


def test_a_scheduler_whose_dump_has_no_shim_is_asked_for_it_once(server, polls):
    poll_at = polls(server)
    for second in (10, 50, 90):
        poll_at(second)
    assert server.dumps_taken() == 1


@pytest.mark.parametrize("release", ["1.6", "1.7", "1.8", "1.9"])
def test_the_release_is_the_clusters_own(release, night, polls):
    diagnosis = polls(night(release))(30)
    assert diagnosis.release.rules.release == release
    assert diagnosis.release.note.endswith(f"ykui uses the rules of {release}.")


@pytest.mark.parametrize(
    ("version", "options", "release", "words"),
    [
        ("1.8.0", [], "1.8", "says YuniKorn 1.8.0. ykui uses the rules of 1.8."),
        ("1.5.2", [], "1.6", "does not model that release, and uses the nearest, 1.6"),
        ("2.0.0", [], "master", "does not model that release, and uses the nearest, master"),
        ("latest", [], "1.9", "ykui assumes 1.9"),
        ("", [], "1.9", "does not tell its version"),
        ("1.8.0", ["--yunikorn", "1.7"], "1.7", "the rules of 1.7, as --yunikorn asks"),
    ],
)
def test_the_choice_of_release_is_said(version, options, release, words, ykui, server):
    claim_version(server, version)
    assert words in ykui("attach", server.url, "--once", *options).out
    assert ykui("attach", server.url, "--once", "--json", *options).json["yunikorn"] == release


def test_the_release_is_read_again_after_a_restart(server, polls):
    poll_at = polls(server)
    claim_version(server, "1.7.0")
    assert poll_at(10).release.rules.release == "1.7"
    claim_version(server, "1.8.0")
    server.instance = "upgraded"
    assert poll_at(10).release.rules.release == "1.8"


def test_without_events_metrics_or_a_readable_config_the_rest_is_shown(ykui, server):
    server.routes[EVENTS] = lambda handler: handler.answer(500, b'{"message": "Event tracking is disabled"}')
    server.routes[METRICS] = lambda handler: handler.answer(404)
    server.routes["/ws/v1/config"] = lambda handler: handler.answer(200, b"partitions: [{novelty: 1}]")
    snapshot = ykui("attach", server.url, "--once", "--json").json
    assert {each["reason"] for each in snapshot["pending"]} == {"unknown"}
    assert len(snapshot["notes"]) == 3
    assert "Event tracking is disabled" in snapshot["notes"][0]


def test_a_config_that_is_refused_costs_only_the_reasons(ykui, server):
    server.routes["/ws/v1/config"] = lambda handler: handler.answer(403)
    snapshot = ykui("attach", server.url, "--once", "--json").json
    assert [each["reason"] for each in snapshot["pending"]] == ["unknown"] * 5
    assert "cannot say why pods wait" in snapshot["notes"][0] and "403" in snapshot["notes"][0]


def test_a_lazy_poller_reads_the_nodes_only_after_a_change_or_15_seconds(night):
    server = night("1.9")
    poller = Poller(Client(server.url), lazy=True)
    read_at = []
    for server.second in (140, 150, 154, 156, 160):  # The event of a new node comes at 158 s.
        server.requests.clear()
        poller.poll()
        read_at += [server.second for path, _ in server.requests if path.endswith("/nodes")]
    assert read_at == [140, 156, 160]


def test_a_list_that_is_null_is_empty(ykui, server):
    for part in ("applications/active", "nodes"):
        server.routes[f"/ws/v1/partition/default/{part}"] = lambda handler: handler.answer(200, b"null\n")
    snapshot = ykui("attach", server.url, "--once", "--json").json
    assert (snapshot["nodes"], snapshot["pending"]) == ([], [])


def test_a_fork_finds_the_dump_where_1_6_has_it(night):
    scenario = LiveCluster(Client(night("1.6", second=30).url)).fork().scenario
    assert sum(group.size for group in scenario.nodes) == 5
    assert scenario.rules.release == "1.6"


def test_a_fork_has_the_release_that_the_user_chose(night):
    cluster = LiveCluster(Client(night("1.7", second=30).url), rules=RELEASES["1.9"])
    assert cluster.fork().scenario.rules.release == "1.9"


def test_polling_slows_down_when_replies_are_slow():
    assert pause_after(interval=2, took=0.1, failures=0) == 2
    assert pause_after(interval=2, took=5, failures=0) == 15


def test_retries_grow_to_15_seconds_however_long_the_failure_took():
    assert [pause_after(interval=2, took=0, failures=count) for count in (1, 2, 9999)] == [4, 8, 15]
    assert pause_after(interval=2, took=60, failures=5) == 15
    assert pause_after(interval=60, took=0, failures=1) == 15
