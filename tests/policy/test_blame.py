"""Faults that a scheduler's developer might make, planted in the code: each is blamed on the right part."""

from bisect import bisect_left
from itertools import count

import pytest

from tests.support.building import app, node, pods, scenario, scenario_text
from tests.support.driving import driving, in_a_loop
from tests.support.patching import skip_if_compiled
from yksched import Op, Simulation, blame, load_scenario, read_trace
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.explain.decisions import explain_decision
from yksched.explain.past import explain_cycle
from yksched.explain.pods import explain_pod
from yksched.scheduler import ordering
from yksched.scheduler.caches.walks import WalkCache
from yksched.scheduler.predicates import node_veto
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.shipped import FOLDER
from ykui.wording.clock import SINCE_START
from ykui.wording.cycles import NOT_REPRODUCED, cycle_explanation
from ykui.wording.pods import pod_explanation

TWO_APPS = {"nodes": [node("n", 12)], "apps": [app(name, pods("w", 1, count=6)) for name in "ab"]}


def most_pending(app):
    return -len(app.pending)


def rounded_score(node):
    return round(ordering.emptiest_first(node), 1)


@pytest.fixture
def wrong_cache(monkeypatch):
    """A walk does not go back to a node that has gained room, unless that node is empty."""

    def resume(self, ask):
        score, name, version = self._bookmarks.pop(ask.template.shape)
        place = score, name
        for each in self.nodes.changed_since(version):
            if each.is_open and (each.score, each.name) < place and not each.pods and not node_veto(each, ask):
                place = each.score, each.name
        return bisect_left(self.nodes.open, place)

    skip_if_compiled()
    monkeypatch.setattr(WalkCache, "_resume", resume)


@pytest.fixture
def new_order(monkeypatch):
    """The app with most pending pods goes first, and nothing tells the kept order when that number changes."""
    longest = ordering.AppPolicy(most_pending, depends_on_usage=False, takes_gangs=True)
    monkeypatch.setitem(ordering.APP_POLICIES, "fifo", longest)


@pytest.fixture
def patience(monkeypatch):
    """No check is given up, however slow this machine is."""
    monkeypatch.setattr(blame, "AFFORDABLE_SECONDS", 600)


def turns(decisions):
    return "".join(each.pod[0] for each in decisions if each.op is Op.ALLOCATE)


def test_verify_names_a_wrong_cache_and_does_not_explain_another_decision(ykui, wrong_cache, patience):
    result = ykui("verify", "spark-teams")
    assert result.code == 1
    assert "The shortcut remember_walks is to blame: with it off, the run matches the golden." in result.out
    assert "node-19' cannot be explained" in result.out and "Why this node" not in result.out


def test_no_explanation_contradicts_the_decision_of_a_wrong_cache(wrong_cache):
    built = load_scenario(FOLDER / "spark-teams.yaml")
    golden = read_trace(FOLDER.parent / "golden/spark-teams.jsonl.gz").decisions
    index = next(index for index, made in enumerate(Simulation(built).run()) if made != golden[index])
    time_machine = TimeMachine(built, checkpoints=False)
    time_machine.seek(Goal("decision_count", index + 1))
    made = time_machine.decisions[index]
    assert (made.node, golden[index].node) == ("node-19", "node-2")

    story = explain_decision(time_machine, index)
    assert story.choice is None and golden[index] in story.replayed
    about_the_pod = str(pod_explanation(explain_pod(time_machine, made.pod), SINCE_START))
    assert NOT_REPRODUCED in about_the_pod and "node-2 " not in about_the_pod and "bound" not in about_the_pod
    assert (
        cycle_explanation(explain_cycle(time_machine, time_machine.simulation.cycle), SINCE_START).headline
        == NOT_REPRODUCED
    )


def test_a_wrong_score_is_shown_beside_the_real_usage(ykui, monkeypatch):
    monkeypatch.setitem(ordering.NODE_POLICIES, "fair", rounded_score)
    out = ykui("why", "pod-slots", "job/worker-1").out
    # It has 0.1 of its 16 cores and none of its memory in use, and the mean of the two is 0.3%.
    assert "node-0 was 0.3% used. Its score was 0, the lowest of the nodes with no veto." in out
    assert "emptiest" not in out


def test_a_stale_order_is_not_recorded_and_the_plain_rules_let_the_apps_take_turns(ykui, write, new_order):
    golden = write("s.yaml", scenario_text(**TWO_APPS)).with_suffix(".jsonl")
    assert turns(Simulation(scenario(**TWO_APPS)).run()) == "aaaaaabbbbbb"
    refused = ykui("verify", "s.yaml", "--update")
    assert refused.code == 1 and "The shortcut keep_order is to blame" in refused.out
    assert not golden.exists()

    assert ykui("verify", "s.yaml", "--update", "--plain").code == 0
    assert turns(read_trace(golden).decisions) == "abababababab"
    assert "keep_order is to blame: with it off, the run matches the golden" in ykui("verify", "s.yaml").out
    assert blame.blame(scenario(**TWO_APPS)).guilty == ("keep_order",)


def test_a_difference_that_the_plain_rules_make_too_is_blamed_on_no_shortcut(ykui, write):
    write("s.yaml", scenario_text(**TWO_APPS))
    ykui("verify", "s.yaml", "--update")
    write("s.yaml", scenario_text(**TWO_APPS | {"nodes": [node("m", 12)]}))
    assert "No shortcut is to blame" in ykui("verify", "s.yaml").out
    assert blame.blame(scenario(**TWO_APPS)) is None


def test_an_update_says_what_it_could_not_afford_to_check(ykui, write, monkeypatch):
    ticks = count()
    monkeypatch.setattr(blame, "perf_counter", lambda: next(ticks))  # Each step takes one second.
    write("s.yaml", scenario_text(**TWO_APPS, until="1h"))
    monkeypatch.setattr(blame, "AFFORDABLE_SECONDS", 200)
    result = ykui("verify", "s.yaml", "--update")
    assert result.code == 0 and "skip_idle_cycles was not checked" in result.out
    monkeypatch.setattr(blame, "AFFORDABLE_SECONDS", 0)
    result = ykui("verify", "s.yaml", "--update", "--golden", "other.jsonl")
    assert result.code == 0 and "not checked against the plain rules beyond the first 0 of" in result.out


def test_a_policy_that_is_not_repeatable_is_blamed_and_no_cache():
    calls = count()
    built = scenario(**TWO_APPS | {"nodes": [node("n", 4, count=7)]})
    found = blame.blame(built.with_policy({"node_score": lambda node, pod: next(calls) ** 2 % 101}))
    assert (found.is_repeatable, found.guilty) == (False, ())


@in_a_loop
async def test_the_app_stops_at_the_difference_and_names_the_shortcut(new_order):
    built = scenario(**TWO_APPS)
    setup = RunSetup(built, golden=list(Simulation(built.plain()).run()), paused=True)
    async with driving(Player(setup)) as ui:
        await ui.pilot.press("d")
        await ui.sees("The shortcut keep_order is to blame: with it off, the run matches the golden.")


@in_a_loop
async def test_the_app_shows_a_policys_failure_and_goes_on():
    built = scenario(**TWO_APPS).with_policy({"queue_key": lambda queue: 1 / (queue.pending - 9)})
    async with driving(Player(RunSetup(built, start=END))) as ui:
        await ui.until(lambda: "ZeroDivisionError" in ui.toasts)
        await ui.pilot.press("home")
        await ui.sees("decision 0")


@pytest.mark.parametrize("function", ["node_score", "queue_key"])
@in_a_loop
async def test_no_tab_is_brought_down_by_a_policy_that_fails(function):
    def fail(view, *_):
        if function == "node_score" or view.pending == 20:  # The late app has come, and no pod is marked yet.
            raise ValueError("no answer")
        return 0

    pool = node("pool", 4, count=1, autoscale={"max": 2})
    apps = [*TWO_APPS["apps"], app("late", pods("w", 1, count=12), at="500ms")]
    built = scenario(nodes=[pool], apps=apps, shim=False).with_policy({function: fail})
    async with driving(Player(RunSetup(built, start=END))) as ui:
        await ui.until(lambda: "no answer" in ui.toasts)
        for keys in ("5", "enter", "escape", "3", "enter", "escape", "4", "enter", "6", "7", "8", "9", "2", "1"):
            await ui.pilot.press(keys)
        await ui.pilot.press("home")
        await ui.sees("decision 0")
