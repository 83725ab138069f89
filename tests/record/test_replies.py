"""Replies that are empty, hold secrets or come from another cluster."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.recordings import record, recorder_of
from tests.support.server import EVENTS, Night
from ykui.observed.events import Gap, GapCause
from ykui.observed.format import checksum
from ykui.observed.recording import Topic
from ykui.observed.store import read_recording

ZERO = 1_798_746_483_000
CONFIG = "/ws/v1/config"
DUMP = "/debug/fullstatedump"
PARTITION = "/ws/v1/partition/default/"
APPS = PARTITION + "applications/active"


def answer_once(night, path, body, since=0):
    def route(handler):
        if night.second < since:
            handler.answer_as_recorded()
        else:
            del night.routes[path]
            handler.answer(200, body)

    night.routes[path] = route


@pytest.mark.parametrize(
    ("body", "since"),
    [(b"", 0), (b"", 20), (b"null", 20), (b"{}", 20), (b"no upstream", 20), (b"partitions:\n    - name: def", 20)],
)
def test_a_reply_with_no_config_is_a_gap_and_the_recording_imports(body, since, run, night, path, ykui):
    answer_once(night, CONFIG, body, since)
    assert "Changes of the config may be missed" in run("30s").err
    recording = read_recording(path)
    assert len(recording.timeline(Topic.CONFIG).times) == 1
    assert recording.gaps == [Gap(ZERO + max(0, since - 10) * 1000, ZERO + since * 1000, GapCause.NO_CONFIG)]
    assert ykui("import", path, "-o", "night.yaml", "--no-replay").code == 0


@pytest.mark.parametrize("at", [ZERO - 1, ZERO + 15_000])
def test_a_file_that_holds_an_empty_config_imports(at, night, path, ykui):
    record(night, path, [0, 30])
    with closing(sqlite3.connect(path)) as database, database:
        empty = database.execute("INSERT INTO texts VALUES (NULL, ?, '\"\"')", [checksum('""')]).lastrowid
        of_config = "topic = (SELECT id FROM texts WHERE text = 'config')"
        database.execute(f"INSERT INTO changes SELECT topic, name, ?, ? FROM changes WHERE {of_config}", (empty, at))
    result = ykui("import", path, "-o", "night.yaml", "--no-replay")
    assert (result.code, "held no whole config" in result.out) == (0, True)


@pytest.mark.parametrize("body", [b"", b"null", b"{}"])
@pytest.mark.parametrize("where", [EVENTS, APPS, PARTITION + "nodes", PARTITION + "queues", DUMP])
def test_any_other_empty_reply_ends_nothing_and_repeats_nothing(where, body, run, night, path):
    answer_once(night, where, body, since=20)
    night.second = 10
    assert run("90s").code == 0
    recording = read_recording(path)
    assert len(recording.events) == sum(event["type"] != 5 for event in night.recorded_events())
    assert not any(pod.why == "unknown" for pod in recording.pods)
    assert None not in recording.timeline(Topic.NODE, "worker-0").values
    assert None not in recording.timeline(Topic.QUEUE, "root.etl").values
    assert all(pod.spec for pod in recording.pods if pod.ended_at is None and pod.name)
    assert {gap.cause for gap in recording.gaps} <= {GapCause.NO_ANSWER, GapCause.NO_MANIFESTS, GapCause.UNLISTED}


def test_while_dumps_fail_what_they_would_describe_is_one_gap(run, night, path):
    night.routes[DUMP] = lambda handler: handler.answer(403)
    assert run("60s").err.count("Labels, taints and selectors may be missed") == 1
    assert read_recording(path).gaps == [Gap(ZERO, ZERO + 60_000, GapCause.NO_MANIFESTS)]


def test_an_odd_character_in_an_apps_id_stops_no_poll(night, path):
    night.routes[APPS] = lambda handler: handler.answer(200, night.recorded(APPS).replace(b'"shop"', b'"sh\\u0085op"'))
    record(night, path, [10])
    assert r"sh\x85op" in {app.id for app in read_recording(path).apps}


@pytest.mark.parametrize("as_json", [False, True])
def test_only_the_settings_that_ykui_reads_are_stored(as_json, night, path, ykui):
    settings = {"ldap.bindPassword": "hunter2", "notes": "one\nhunter2\n", "event.RESTResponseSize": "9999"}
    reply = night.recorded(CONFIG).decode().replace("\n    log.level: WARN", f" {json.dumps(settings)}")
    if as_json:
        partitions = [{"Name": "default", "Queues": [{"Name": "root", "SubmitACL": "*"}]}]
        reply = json.dumps({"Partitions": partitions, "Checksum": "0", "Extra": settings})
    night.routes[CONFIG] = lambda handler: handler.answer(200, reply.encode())
    record(night, path, [10, 20])
    assert b"hunter2" not in path.read_bytes()
    assert "9999" in read_recording(path).config_at(ZERO)
    assert ykui("import", path, "-o", "night.yaml", "--no-replay").code == 0


def forward(night, other):
    """From now on the night's port leads to the other server's cluster."""

    def route(handler):
        handler.server = other._server
        handler.answer_as_recorded()

    other.instance = "other"
    night.routes["*"] = route


@pytest.mark.parametrize("has_dumps", [True, False])
@pytest.mark.parametrize(("release", "second"), [("1.7", 40), ("1.8", 100)])
def test_another_cluster_is_refused_at_the_start(release, second, has_dumps, night, path, ykui):
    record(night, path, [40])
    before = read_recording(path)
    with Night(release, second) as other:
        other.instance = "other"
        if not has_dumps:  # Then only its nodes' names can tell, if all of it is younger than the recording.
            other.routes[DUMP] = lambda handler: handler.answer(403)
            nodes = re.sub(rb'"nodeID":"', b'"nodeID":"b-', other.recorded(PARTITION + "nodes"))
            if release == "1.8":
                other.routes[PARTITION + "nodes"] = lambda handler: handler.answer(200, nodes)
        result = ykui("record", other.url, "-o", path)
    assert (result.code, "seems to be another cluster" in result.err) == (2, True)
    assert read_recording(path) == before


def test_another_cluster_that_answers_for_a_while_is_a_gap(run, night, path, clock):
    with Night("1.8", second=100) as other:
        clock.after_sleep = lambda second: forward(night, other) if 20 <= second < 50 else night.routes.clear()
        result = run("60s")
    assert (result.code, result.err.count("seems to be another cluster")) == (0, 1)
    recording = read_recording(path)
    assert recording.gaps[0] == Gap(ZERO + 10_000, pytest.approx(ZERO + 50_000, abs=500), GapCause.OTHER_CLUSTER)
    assert len(recording.events) == sum(event["type"] != 5 for event in night.recorded_events())
    assert (recording.ended_at, recording.timeline(Topic.VERSION).values) == (ZERO + 60_000, ["1.9.0"])


def test_a_restart_that_no_pod_outlives_is_known_by_its_nodes(night, path):
    with recorder_of(night, path) as recorder:
        night.second = 100
        recorder.poll()
        night.instance = "second"
        night.recorded_events = list
        apps = night.recorded(APPS).replace(b'"allocationKey":"', b'"allocationKey":"new-')
        night.routes[APPS] = lambda handler: handler.answer(200, apps)
        night.second = 110
        assert recorder.poll()[0].cause == GapCause.RESTART
