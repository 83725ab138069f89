"""The summary and `--fail-if` of `attach --once`, the metrics of `--metrics`, and the rules and dashboard for them.

At second 90 of the small scenario, pods have waited 88, 86 and 86 s in root.adhoc, 87 s in root.sandbox.dev, and 20 s
in root.etl.
"""

import json
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from attrs import evolve
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.recorded import ROOT
from ykui.cli.exporting import parse_address
from ykui.live.diagnosis import Diagnosis
from ykui.live.exporter import Exporter

APPS = "/ws/v1/partition/default/applications/active"
ABOUT_YKUI = {"ykui_up", "ykui_poll_age_seconds", "ykui_poll_failures_total"}


def samples_in(text):
    """By the name, followed by the values of the labels."""
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {" ".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


class Scraped(Exporter):
    """An exporter with an interval of 2 s, whose clock the test moves."""

    now = 0

    def __init__(self):
        super().__init__(2, lambda: self.now)

    def scrape(self):
        return samples_in(generate_latest(self).decode())

    def after(self, diagnosis):
        self.publish(diagnosis, self.now)
        return self.scrape()


@pytest.fixture
def diagnosis(server, polls):
    return polls(server)(90)


def with_dynamic_queues(diagnosis, numbers):
    """Each is in use, and has one waiting pod. That of root.sandbox.ns-N has waited for N seconds."""
    snapshot = diagnosis.snapshot
    app, ask = diagnosis.pending[0]
    paths = {number: f"root.sandbox.ns-{number}" for number in numbers}
    like = evolve(snapshot.queues["root"], managed=False)
    queues = {path: queue for path, queue in snapshot.queues.items() if queue.managed}
    queues |= {path: evolve(like, path=path) for path in paths.values()}
    apps = [
        evolve(app, queue=path, pending=(evolve(ask, key=path, created=snapshot.now - number * 1000),))
        for number, path in paths.items()
    ]
    changed = evolve(snapshot, queues=queues, apps=tuple(apps))
    return Diagnosis(snapshot=changed, release=diagnosis.release, mirror=None, troubles={})


def test_once_begins_with_a_summary_by_queue_and_reason(ykui, night):
    url = night("1.9", second=100).url
    lines = ykui("attach", url, "--once").out.splitlines()
    assert lines[0] == "38 pods are waiting in 3 queues. The longest wait is 53s."
    assert [line.split()[:4] for line in lines[3:7]] == [
        ["root.etl", "gang_waiting", "4", "53s"],
        ["root.etl", "queue_max", "16", "52s"],
        ["root.adhoc", "max_applications", "17", "44s"],
        ["root.ml", "cluster_full", "1", "10s"],
    ]


@pytest.mark.parametrize(
    ("conditions", "code", "words"),
    [
        ("longest>88s", 0, "longest>88s does not hold."),
        ("longest>=88s", 1, "longest>=88s holds in root.adhoc (1m 28s)."),
        ("longest>1m,p95>1h", 1, "holds in root.adhoc (1m 28s) and root.sandbox.dev (1m 27s)."),
        ("root.sandbox:longest>87s", 0, "does not hold"),
        ("root.adhok:longest>1h", 1, "could not be tested: the cluster has no queue called 'root.adhok'; did you mean"),
    ],
)
def test_fail_if_tests_the_waits_so_far(conditions, code, words, ykui, server):
    outcome = ykui("attach", server.url, "--once", "--fail-if", conditions)
    assert outcome.code == code
    assert words in outcome.out


def test_fail_if_takes_each_leaf_by_itself(ykui, night):
    """In root.adhoc, 4 pods have waited 44 s, 5 for 30 s, 5 for 21 s and 3 for 16 s."""
    url = night("1.9", second=100).url
    answer = ykui("attach", url, "--once", "--json", "--fail-if", "median>29s", "--fail-if", "root.adhoc:mean>1s").json
    found = [(each["queue"], each["wait_ms"]) for each in answer["fail_if"]]
    assert found == [("root.adhoc", 30_000), ("root.adhoc", round(479_000 / 17))]
    assert (answer["untested"], answer["waiting"][0]["longest_ms"]) == ([], 53_000)


@pytest.mark.parametrize("condition", ["starved", "preempted>0", "p95>+10%", "longest<5m", "longest", "longets>1m"])
def test_a_condition_that_one_poll_cannot_decide_is_refused(condition, ykui, server):
    outcome = ykui("attach", server.url, "--once", "--fail-if", condition)
    assert (outcome.code, outcome.out, server.requests) == (2, "", [])


def test_a_cluster_in_which_nothing_waits_passes(ykui, server):
    server.routes[APPS] = lambda handler: handler.answer(200, b"[]")
    outcome = ykui("attach", server.url, "--once", "--fail-if", "longest>=0s")
    assert (outcome.code, outcome.out.splitlines()[0]) == (0, "No pod is waiting.")


def test_a_gang_whose_held_pods_are_unknown_is_no_pass(ykui, night):
    once = ("attach", night("1.9", second=100).url, "--once", "--json", "--fail-if")
    assert ykui(*once, "longest>52s").json["fail_if"][0]["wait_ms"] == 53_000  # A driver that its gang holds back.
    blind = ykui(*once, "longest>52s", "--no-dumps")
    assert (blind.code, blind.json["fail_if"]) == (1, [])
    assert "may hold back pods" in blind.json["untested"][0]["reason"]
    assert ykui(*once, "root.ml:longest>52s", "--no-dumps").code == 0


def test_a_date_before_the_pods_is_neither_a_pass_nor_healthy(ykui, server, polls):
    server.start -= 3600  # The longest wait is really 88 s, and was 70 s at the newest event.
    outcome = ykui("attach", server.url, "--once", "--fail-if", "longest>80s")
    assert (outcome.code, "could not be tested" in outcome.out) == (1, True)
    assert Scraped().after(polls(server)(90))["ykui_up"] == 0


def test_the_metrics_of_a_real_cluster(night, polls):
    samples = Scraped().after(polls(night("1.9"))(100))
    expected = {
        "ykui_up": 1,
        "ykui_missing_parts": 0,
        "ykui_waiting_pods root.etl queue_max": 16,
        "ykui_longest_wait_seconds root.etl queue_max": 52,
        "ykui_queue_usage root.etl vcore": 19,
        "ykui_queue_guarantee root.etl vcore": 16,
        "ykui_queue_maximum root.etl vcore": 20,
        "ykui_queue_maximum root memory": 320 * 2**30,
    }
    assert {key: samples[key] for key in expected} == expected
    assert sum(value for key, value in samples.items() if key.startswith("ykui_waiting_pods")) == 38


def test_no_waiting_pod_is_a_zero_and_an_unknown_reason_is_still_a_wait(server, polls):
    server.routes["/ws/v1/config"] = lambda handler: handler.answer(403)
    samples = Scraped().after(polls(server)(90))
    assert (samples["ykui_longest_wait_seconds root.sandbox.dev unknown"], samples["ykui_missing_parts"]) == (87, 1)
    server.routes[APPS] = lambda handler: handler.answer(200, b"[]")
    samples = Scraped().after(polls(server)(90))
    assert [value for key, value in samples.items() if "wait" in key] == [0, 0]


def test_figures_are_left_out_before_the_first_poll_after_a_failed_one_and_while_one_hangs(diagnosis):
    exporter = Scraped()
    assert exporter.scrape() == dict.fromkeys(ABOUT_YKUI, 0)
    exporter.after(diagnosis)
    exporter.now = 5
    exporter.note_failure()
    assert exporter.scrape() == {"ykui_up": 0, "ykui_poll_age_seconds": 5, "ykui_poll_failures_total": 1}
    exporter.after(diagnosis)
    exporter.now = 5 + 92
    assert exporter.scrape()["ykui_up"] == 1
    exporter.now += 1
    assert exporter.scrape() == {"ykui_up": 0, "ykui_poll_age_seconds": 93, "ykui_poll_failures_total": 1}
    exporter.publish(diagnosis, began=5)  # The poll that hung has ended, with what it read long ago.
    assert exporter.scrape()["ykui_up"] == 0


def test_thousands_of_dynamic_queues_get_few_labels_and_lose_no_pod(diagnosis):
    def dynamic_labels(samples):
        return {key.split()[1] for key in samples if ".ns-" in key}

    exporter = Scraped()
    samples = exporter.after(with_dynamic_queues(diagnosis, range(3000)))
    first_labels = dynamic_labels(samples)
    assert first_labels == {f"root.sandbox.ns-{number}" for number in [*range(100), *range(2900, 3000)]}
    assert samples["ykui_waiting_pods root.sandbox.* unknown"] == 2800
    assert samples["ykui_longest_wait_seconds root.sandbox.* unknown"] == 2899

    other_queues = with_dynamic_queues(diagnosis, range(3000, 3300))
    exporter.now = 3599
    samples = exporter.after(other_queues)
    assert (dynamic_labels(samples), samples["ykui_waiting_pods root.sandbox.* unknown"]) == (set(), 300)
    exporter.now = 3600
    assert len(dynamic_labels(exporter.after(other_queues))) == 200


@pytest.mark.parametrize("command", [["attach"], ["record", "-o", "night.ykr"]], ids=["attach", "record"])
def test_metrics_are_served_on_loopback_through_an_outage_until_ctrl_c(command, ykui, night, monkeypatch, capsys):
    server = night("1.9", second=100)
    scrapes, log = [], []

    def between_polls(_seconds):
        log.append(capsys.readouterr().err)
        url = re.search(r"http://127.0.0.1:\d+/metrics", log[0])[0]
        scrapes.append(samples_in(httpx.get(url, trust_env=False).text))
        server.routes = {"*": lambda handler: handler.answer(503)} if len(scrapes) < 3 else {}
        if len(scrapes) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", between_polls)
    assert ykui(*command, server.url, "--metrics", "0").code == 0
    assert [scrape["ykui_up"] for scrape in scrapes] == [1, 0, 0, 1]
    assert set(scrapes[1]) == ABOUT_YKUI
    waiting = {key.partition(" ")[2]: value for key, value in scrapes[3].items() if "waiting_pods root." in key}
    assert waiting == {
        "root.etl gang_waiting": 4,
        "root.etl queue_max": 16,
        "root.adhoc max_applications": 17,
        "root.ml cluster_full": 1,
    }
    assert ("503" in log[1], log[2]) == (True, "")


def test_an_address_is_a_port_or_a_host_and_a_port():
    addresses = [parse_address(text) for text in ("9464", "0.0.0.0:9464", "[::1]:80")]
    assert addresses == [("127.0.0.1", 9464), ("0.0.0.0", 9464), ("[::1]", 80)]
    for text in (":9464", "localhost", "65536", "::1:80", "http://localhost:9464"):
        with pytest.raises(ValueError, match="is neither a port"):
            parse_address(text)


def test_a_port_that_is_taken_is_named(ykui, server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = ykui("attach", server.url, "--metrics", port)
    assert (outcome.code, f"cannot listen on port {port} of 127.0.0.1" in outcome.err) == (2, True)


def test_the_rules_the_dashboard_and_the_manual_name_only_metrics_that_are_served(night, polls):
    served = {key.split()[0] for key in Scraped().after(polls(night("1.9"))(100))}

    def named_in(name):
        return set(re.findall(r"\bykui_\w+", (ROOT / "docs" / name).read_text()))

    assert json.loads((ROOT / "docs/on-call/dashboard.json").read_text())["panels"]
    assert {"ykui_up"} < named_in("on-call/alerts.yaml") <= served
    assert {"ykui_up"} < named_in("on-call/dashboard.json") <= served
    assert named_in("on-call.md") == served


@pytest.mark.skipif(shutil.which("promtool") is None, reason="needs promtool, which comes with Prometheus")
def test_the_alerts_fire_when_they_should():
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml")], check=True)
