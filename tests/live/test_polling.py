import json
from contextlib import closing

import pytest
from attrs import evolve

from tests.support.recorded import REST
from yksched import Op, read_trace
from ykui.live.client import Client
from ykui.live.events import Event, Gap, Translator
from ykui.live.feed.monitor import pause_after
from ykui.live.feed.readings import Reading
from ykui.live.metrics import rates_between, read_counters
from ykui.live.polling import Poller
from ykui.panes.cards.request import cards_of_readings


@pytest.fixture
def poller(server):
    with closing(Client(server.url)) as client:
        yield Poller(client, clock=lambda: server.second)


def poll_at(second, server, poller):
    server.second = second
    return poller.poll()


def test_once_gives_each_pending_pod_its_reason_and_yunikorns_own_log(ykui, server):
    snapshot = ykui("attach", server.url + "/ws/v1/", "--once", "--json").json
    pending = {each["pod"]: each for each in snapshot["pending"]}
    reasons = [pending[pod]["reason"] for pod in ("toy/worker-3", "query-1/worker-1", "query-2/worker-0")]
    assert reasons == ["queue_max", "user_limit", "max_applications"]
    assert pending["query-1/worker-1"]["allocationLog"][0]["message"] == "Not enough user quota"
    assert "selectors" in pending["wide/task-1"]["caveat"] and pending["toy/worker-3"]["waited_ms"] == 87_000
    assert (len(snapshot["queues"]), len(snapshot["nodes"]), snapshot["nodes_tried"]) == (5, 4, "not exported")
    assert not any("statedump" in path for path, _ in server.requests)


def test_rates_come_from_counter_differences_and_survive_a_restart(server, poller):
    first, second, third = (poll_at(moment, server, poller).rates for moment in (10, 50, 90))
    assert (first.cycles, second.cycles, third.cycles) == (None, (514 - 109) / 40, (918 - 514) / 40)
    assert (second.allocations, third.allocations) == (5 / 40, 4 / 40)
    assert second.cycle_ns == pytest.approx((0.0859324 - 0.00967556) / 405 * 1e9)
    old, new = (
        read_counters((REST / f"t0{moment}s/ws/v1/metrics.txt").read_text(), at) for moment, at in ((90, 0), (10, 10))
    )
    assert rates_between(old, new).cycles == 10.9
    assert rates_between(evolve(new, at=0, started=1.0), evolve(old, at=10)).cycles == 91.8


def test_an_older_schedulers_cycles_and_a_patched_ones_tried_counts():
    text = "yunikorn_scheduler_scheduling_latency_milliseconds_count 7\nyunikorn_scheduler_trynode_count 41\n"
    counters = read_counters(text, 0)
    cards = cards_of_readings([Reading(0, counters, rates_between(counters, counters), 0)])
    shown = {card.title: card.value for card in cards}
    assert (counters.cycles, shown["nodes tried"], shown["apps tried"]) == (7, "41", "not exported")


def test_recorded_events_are_the_real_trace_but_for_swaps_and_diff_reads_them(ykui, server):
    server.page_size = 20
    assert ykui("attach", server.url, "--once", "--record", "live.jsonl").code == 0
    real = [each for each in read_trace(REST / "cluster.jsonl").decisions if each.op is not Op.REPLACE]
    ours = read_trace("live.jsonl").decisions
    assert len(ours) == len(real) and all(each in real for each in ours)
    assert "the events of a live YuniKorn" in ykui("diff", "live.jsonl", REST / "cluster.jsonl").out
    assert ykui("attach", server.url, "--once", "--record", "live.jsonl").code == 2


@pytest.mark.parametrize("ignores_start", [False, True])
def test_events_are_followed_by_id_and_none_comes_twice(ignores_start, server, poller):
    if ignores_start:
        server.routes["/ws/v1/events/batch"] = lambda handler: handler.answer(200, server.events(0))
    news = [each for moment in (10, 50, 50, 90) for each in poll_at(moment, server, poller).news]
    assert news == list(Poller(poller.client).poll().news)


def test_lost_events_and_a_restart_are_gaps(server, poller):
    seen = len(json.loads((REST / "t010s/ws/v1/events/batch.json").read_text())["EventRecords"])
    poll_at(10, server, poller)
    server.lowest_event = seen + 7
    assert poll_at(90, server, poller).news[0] == Gap(7)
    server.lowest_event, server.instance = 0, "second"
    news = poll_at(10, server, poller).news
    assert news[0] == Gap(None) and news[1].app == "done"


def test_a_preemption_names_victim_node_and_hunter():
    events = [
        Event(3, 2, 303, "n", "uid", "", 1),
        Event(1, 0, 0, "uid", "low", "Preempted by other from application high in root.a", 2),
    ]
    (decision,) = Translator().decisions(events)
    assert (decision.op, decision.pod, decision.node, decision.by) == ("preempt", "low/uid", "n", "high/other")


def test_without_events_metrics_or_a_readable_config_the_rest_is_shown(ykui, server):
    server.routes["/ws/v1/events/batch"] = lambda handler: handler.answer(
        500, b'{"message": "Event tracking is disabled"}'
    )
    server.routes["/ws/v1/metrics"] = lambda handler: handler.answer(404)
    server.routes["/ws/v1/config"] = lambda handler: handler.answer(200, b"partitions: [{novelty: 1}]")
    snapshot = ykui("attach", server.url, "--once", "--json").json
    assert {each["reason"] for each in snapshot["pending"]} == {"unknown"} and len(snapshot["notes"]) == 3
    assert "Event tracking is disabled" in snapshot["notes"][-1]


def test_a_fork_finds_the_dump_where_an_older_scheduler_has_it(server, poller):
    dump = server.recorded("/debug/fullstatedump")
    server.routes["/debug/fullstatedump"] = lambda handler: handler.answer(404)
    server.routes["/ws/v1/fullstatedump"] = lambda handler: handler.answer(200, dump)
    assert poller.fork().scenario.pod_count == 16


def test_polling_backs_off_when_replies_are_slow_or_fail():
    assert [pause_after(2, took, 0) for took in (0.1, 5)] == [2, 15]
    assert [pause_after(2, 0, failures) for failures in (1, 2, 9999)] == [4, 8, 15]
