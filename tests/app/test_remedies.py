"""Remedies follow a pod's explanation, and never hold up a key."""

import time

from tests.support.building import app, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from yksched.engine.time_machine import Goal
from yksched.explain.remedies.search import RemedySearch
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.wording.text import SectionKind

ONE_WAITS = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1, count=2, duration="1h"))])


async def ask_about_the_waiting_pod(ui):
    await ui.press("5")
    await ui.sees("cluster_full")
    await ui.press("enter")


def remedy_text(ui):
    sections = ui.app.debugger.body.side.explanation.sections
    return " ".join(line for section in sections if section.kind is SectionKind.REMEDY for line in section.lines)


@in_a_loop
async def test_a_remedy_that_was_tried_follows_the_explanation():
    async with driving(Player(RunSetup(ONE_WAITS, start=Goal("now", 5000)))) as ui:
        await ask_about_the_waiting_pod(ui)
        await ui.settle()
        assert "Add 1 node" in remedy_text(ui)


@in_a_loop
async def test_keys_are_answered_during_a_search_that_never_ends(monkeypatch):
    monkeypatch.setattr(RemedySearch, "advance", lambda self, seconds: time.sleep(seconds))
    async with driving(Player(RunSetup(ONE_WAITS, start=Goal("now", 5000)))) as ui:
        await ask_about_the_waiting_pod(ui)
        await ui.sees("x/p-1 at +00:00:05.000")
        await ui.until(lambda: "Trying" in remedy_text(ui))
        await ui.press("6")
        await ui.sees("memory")
        await ui.press("c")
        await ui.sees("x/p-1 at +00:00:05.100")
