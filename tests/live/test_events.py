"""Following the events by id, and the decisions that they tell of."""

import json
import re

import pytest

from tests.support.recorded import REST
from tests.support.server import EVENTS, RingBuffer
from yksched import Op
from yksched.errors import InputError
from ykui.observed.api import Position, get_events
from ykui.observed.client import Client
from ykui.observed.events import Event, Gap, GapCause, decisions_in
from ykui.observed.lives import PodLife

APPS = "/ws/v1/partition/default/applications/active"
UID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-")


def read_ids(server, instance=None, next_id=0):
    """The ids of the events that one poll reads, and how many were lost at each gap."""
    pages = list(get_events(Client(server.url), Position(instance, next_id)))
    ids = [event.at for page in pages for event in page.events]
    return ids, ["restart" if page.restarted else page.lost for page in pages if page.lost or page.restarted]


def limit_pages(server, size):
    config = f'partitions: [{{name: default}}]\nextra:\n    event.RESTResponseSize: "{size}"\n'.encode()
    server.routes["/ws/v1/config"] = lambda handler: handler.answer(200, config)


def test_the_test_server_wraps_as_the_real_buffer_does():
    buffer = RingBuffer(total=130_000)
    assert buffer.ids(30_000, 10_000) == [*range(30_000, 40_000), *range(100_000, 130_000)]
    assert buffer.ids(90_000, 10_000) == list(range(90_000, 100_000))
    assert buffer.ids(95_000, 10_000) == list(range(95_000, 105_000))
    assert buffer.ids(29_999, 10_000) == []


@pytest.mark.slow
def test_a_wrapped_buffer_of_the_real_size_gives_each_event_once(server):
    server.routes[EVENTS] = RingBuffer(total=130_000)
    assert read_ids(server) == (list(range(30_000, 130_000)), [30_000])


@pytest.mark.parametrize("total", [0, 1, 99, 100, 101, 130, 199, 200, 255])
@pytest.mark.parametrize("largest_page", [7, 10, 1000])
def test_wherever_the_buffer_has_wrapped_and_whatever_its_page_size(total, largest_page, server):
    buffer = server.routes[EVENTS] = RingBuffer(total, capacity=100, largest_page=largest_page)
    limit_pages(server, largest_page)
    ids, gaps = read_ids(server)
    assert ids == list(range(buffer.lowest, total))
    assert sum(gaps) == buffer.lowest
    buffer.total += 60
    assert read_ids(server, "first", total) == (list(range(total, total + 60)), [])


def test_no_page_size_is_guessed_while_the_config_fails(server):
    server.routes[EVENTS] = RingBuffer(130, capacity=100, largest_page=10)
    server.routes["/ws/v1/config"] = lambda handler: handler.answer(503)
    with pytest.raises(InputError):
        read_ids(server)
    limit_pages(server, 10)
    assert read_ids(server) == (list(range(30, 130)), [30])


@pytest.mark.parametrize("between_requests", [1, 40, 300])
def test_on_a_busy_scheduler_every_event_is_read_or_counted_as_lost(between_requests, server):
    buffer = server.routes[EVENTS] = RingBuffer(5000, capacity=1000, between_requests=between_requests)
    ids, (lost,) = read_ids(server)
    assert ids == list(range(lost, buffer.total))
    assert len(ids) >= 700


def test_an_odd_name_does_not_stop_the_reading(server):
    server.recorded_events = lambda: [{"type": 2, "objectID": "two\nlines\x1b"}]
    (page,) = get_events(Client(server.url), Position())
    assert page.events[0].subject == "two\\nlines\\x1b"


def test_reading_goes_on_from_a_stored_position(server):
    server.routes[EVENTS] = RingBuffer(50)
    assert read_ids(server, "first", 48) == ([48, 49], [])
    assert read_ids(server, "an earlier one", 48) == (list(range(50)), ["restart"])


@pytest.mark.parametrize("proxy_drops_the_query", [False, True])
def test_no_event_comes_twice(proxy_drops_the_query, server, polls):
    if proxy_drops_the_query:
        server.routes[EVENTS] = lambda handler: handler.answer(200, server.events(0))
    poll_at = polls(server)
    decisions = []
    for second in (10, 50, 50, 90, 90):
        decisions += poll_at(second).decisions
    assert decisions == list(polls(server)(90).decisions)


def test_lost_events_and_a_restart_are_gaps(server, polls):
    seen = len(json.loads((REST / "t010s/ws/v1/events/batch.json").read_text())["EventRecords"])
    poll_at = polls(server)
    poll_at(10)
    server.lowest_event = seen + 7
    start = server.start * 1000
    assert poll_at(90).decisions[0] == Gap(start + 10_000, start + 90_000, GapCause.EVENTS_LOST, lost=7)
    server.lowest_event = 0
    server.instance = "second"
    decisions = poll_at(10).decisions
    assert (decisions[0].cause, decisions[1].app) == (GapCause.RESTART, "done")


def test_a_poll_that_fails_half_way_loses_no_event(server, polls):
    poll_at = polls(server)
    server.routes[APPS] = lambda handler: handler.answer(500)
    with pytest.raises(InputError):
        poll_at(90)
    server.routes.clear()
    assert poll_at(90).decisions == polls(server)(90).decisions


def test_a_preemption_names_the_victim_its_node_and_the_preemptor():
    event = Event(1, 0, 0, "uid", "low", "Preempted by other from application high in root.a", 2)
    (decision,) = decisions_in([event], {"uid": PodLife("uid", node="n")}.get)
    assert (decision.op, decision.pod, decision.node, decision.by) == ("preempt", "low/uid", "n", "high/other")


def test_a_pod_gets_its_name_although_its_event_comes_before_it_is_listed(night, polls):
    server = night("1.9")
    poll_at = polls(server)
    poll_at(0)
    old_apps = server.recorded(APPS)
    server.routes[APPS] = lambda handler: handler.answer(200, old_apps)
    decisions = [*poll_at(10).decisions]
    server.routes.clear()
    decisions += poll_at(10).decisions
    replicas = {each.pod: each.node for each in decisions if each.op is Op.ALLOCATE and each.pod.startswith("shop/")}
    assert replicas == {f"shop/shop-replica-{number}": f"worker-{number}" for number in range(3)}


def test_a_pod_keeps_one_name_and_one_node_from_its_start_to_its_end(night, polls):
    poll_at = polls(night("1.7"))
    running = {}
    names = []
    for second in range(0, 200, 10):
        for decision in poll_at(second).decisions:
            if decision.op is Op.ALLOCATE:
                running[decision.pod] = decision.node
                names.append(decision.pod)
            elif decision.op is Op.RELEASE:
                assert running.pop(decision.pod) == decision.node != "unknown"
    # Only a gang's placeholders are so short-lived that no poll lists them.
    assert all(name.startswith("spark-") for name in names if UID.search(name))
    assert "query-0/query-0-part0-0" in names
