"""The cards of a real cluster, on the screen."""

from tests.app.test_attached import Stepped
from tests.support.driving import driving, in_a_loop
from tests.support.recordings import recorded_night
from tests.support.server import METRICS
from ykui.live.monitor import Monitor
from ykui.live.replay import Replay
from ykui.observed.store import read_recording


def answer_metrics(server, cycle, walks, preemption, more=""):
    lines = [
        f"scheduling_cycle_milliseconds_count {cycle}",
        f"scheduling_cycle_milliseconds_sum {cycle}",
        f"trynode_evaluation_milliseconds_sum {walks}",
        f"trypreemption_latency_milliseconds_sum {preemption}",
        *more.splitlines(),
    ]
    body = "".join(f"yunikorn_scheduler_{line}\n" for line in lines).encode()
    server.routes[METRICS] = lambda handler: handler.answer(200, body)


def words_of_cards(ui):
    return " ".join(" ".join(ui.screen.splitlines()[1:7]).split())


@in_a_loop
async def test_the_tried_counts_stay_when_a_poll_lacks_them_or_all_metrics(server):
    cluster = Stepped(server)
    answer_metrics(server, 0, 0, 0, "tryapplication_count 3\ntrynode_count 41")
    cluster.moments.put(10)
    async with driving(Monitor(cluster, 0.01)) as ui:
        await ui.sees("winner tried", "at 00:00:10 UTC")
        answer_metrics(server, 8, 4, 2)
        cluster.moments.put(50)
        await ui.sees("50%", "25%")
        for words in ("node walks 50%", "preemption 25%", "apps 3", "nodes 41", "at 00:00:10 UTC"):
            assert words in words_of_cards(ui)
        server.routes[METRICS] = lambda handler: handler.answer(503)
        cluster.moments.put(90)
        await ui.sees("not read")
        assert "nodes 41" in words_of_cards(ui)
        assert "not exported" not in ui.screen


@in_a_loop
async def test_a_low_card_shows_the_two_largest_steps(server):
    cluster = Stepped(server)
    answer_metrics(server, 0, 0, 0)
    cluster.moments.put(10)
    async with driving(Monitor(cluster, 0.01), size=(80, 24)) as ui:
        await ui.sees("sorting")
        answer_metrics(server, 10, 1, 7)
        cluster.moments.put(50)
        await ui.sees("node walks 10%", "preemption 70%")
        assert "winner" not in ui.screen


@in_a_loop
async def test_a_recording_has_no_metrics():
    async with driving(Replay(read_recording(recorded_night("1.9")))) as ui:
        await ui.sees("time spent on")
        assert (words_of_cards(ui).count("not recorded"), "not exported" in ui.screen) == (3, False)
