from collections import Counter
from queue import SimpleQueue

from tests.support.driving import driving, in_a_loop
from tests.support.server import Night
from yksched import Simulation, load_scenario
from ykui.live.cluster import LiveCluster
from ykui.live.monitor import Monitor
from ykui.observed.client import Client


class Stepped(LiveCluster):
    """Each poll waits for the test, and is of the moment that the test names."""

    def __init__(self, server):
        super().__init__(Client(server.url), clock=lambda: server.second)
        self.server, self.moments = server, SimpleQueue()

    def poll(self):
        self.server.second = self.moments.get()
        return super().poll()


@in_a_loop
async def test_the_three_moments_in_turn_then_a_dropped_connection(server):
    cluster = Stepped(server)
    monitor = Monitor(cluster, 0.01)
    cluster.moments.put(10)
    async with driving(monitor, monitor.fork) as ui:
        await ui.press("3")
        await ui.sees("live", "00:00:10 UTC", "root.sandbox.dev", "Pending 4", "time spent on")
        cluster.moments.put(50)
        await ui.sees("00:00:50 UTC", "│ 10.1 ", "188 µs", "0.125", "Apps 5")
        cluster.moments.put(90)
        await ui.press("5")
        await ui.sees("254 µs", "Pending 5", "wide/task-1", "user_limit", "Not enough user quota")
        await ui.press("enter")
        await ui.sees("YuniKorn's own log", "884×", "What ykui says", "vcore 6 + 2 > 6")
        server.routes["*"] = lambda handler: handler.connection.close()
        cluster.moments.put(90)
        await ui.sees("stale", "retrying", "wide/task-1")
        server.routes.clear()
        server.lowest_event, server.instance = 5, "restarted"
        cluster.moments.put(90)
        await ui.press("escape", "1")
        await ui.answer("slash", "gap")
        await ui.sees("● live", "YuniKorn restarted", "5 events lost")


@in_a_loop
async def test_a_fork_opens_paused_runs_saves_and_tries_another_config(server, tmp_path, write):
    monitor = Monitor(LiveCluster(Client(server.url), dumps=False), 60)
    generous = write("q.yaml", "partitions: [{name: default, queues: [{name: root, queues: [{name: adhoc}]}]}]")
    async with driving(monitor, monitor.fork) as ui:
        await ui.press("f")
        await ui.sees("fork", "paused", "11 run", "5 wait", "Left out")
        await ui.answer("w", tmp_path / "saved.yaml")
        await ui.press("end")
        await ui.sees("ended", "5 wait")
        await ui.answer("t", generous)
        await ui.sees("paused")
        await ui.press("end")
        await ui.sees("ended", "12 run")
        await ui.press("f")
        await ui.until(lambda: ui.app.screen.query("#question"))  # The config that was tried is not saved.
        await ui.press("y")
        await ui.sees("● live")
    assert list(Simulation(load_scenario(tmp_path / "saved.yaml")).run())[-1].running == 11
    assert server.dumps_taken() == 1


@in_a_loop
async def test_a_real_1_6_is_named_and_its_cycles_are_not_taken_for_all_cycles():
    with Night("1.6", second=40) as server:
        monitor = Monitor(LiveCluster(Client(server.url)), 60)
        async with driving(monitor, monitor.fork) as ui:
            await ui.sees("YuniKorn 1.6", "results/s", "gang_waiting")


@in_a_loop
async def test_history_and_the_map_show_what_the_polls_have_seen(server):
    cluster = Stepped(server)
    cluster.moments.put(10)
    async with driving(Monitor(cluster, 0.01)) as ui:
        await ui.press("8")
        cluster.moments.put(90)
        await ui.sees("00:00:10 UTC", "00:01:30 UTC", "sandbox.dev", "Longest wait")
        view = ui.app.feed._state().view
        now = view.diagnosis.snapshot.now
        waiting = {reason: steps.at(now) for reason, steps in view.reasons.waiting_for["root"].items()}
        assert +Counter(waiting) == Counter(view.diagnosis.of(*pod).reason for pod in view.diagnosis.pending)
        (lane,) = ui.app.debugger.body.active.data.lanes["root"]
        assert lane.reasons[0] is not None
        await ui.press("9")
        await ui.sees("cpu on", "free, at most")
