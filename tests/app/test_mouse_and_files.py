"""Selecting and copying text, the scrollbar, and the key that writes files."""

from attrs import evolve
from textual.scrollbar import ScrollTo

from tests.support.driving import driving, in_a_loop
from yksched import load_scenario, read_trace
from yksched.engine.time_machine import END
from yksched.rules.releases import RELEASES
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, open_run
from ykui.shipped import FOLDER

STORY = load_scenario(FOLDER / "who-was-preempted.yaml")


def ended(scenario=STORY):
    return Player(RunSetup(scenario, start=END))


@in_a_loop
async def test_selected_text_is_copied_and_otherwise_the_explanation_is():
    async with driving(ended()) as ui:
        await ui.press("3")
        await ui.sees("ended", "memory")
        table = ui.app.debugger.body.table
        await ui.pilot.mouse_down(table.widget, (1, 1))
        await ui.pilot.hover(table.widget, (4, 1))
        await ui.pilot.mouse_up(table.widget, (4, 1))
        await ui.press("ctrl+c")
        assert ui.app.clipboard == "root"
        await ui.press("enter")
        await ui.until(lambda: ui.app.debugger.body.is_asked)
        await ui.press("y")
        assert ui.app.clipboard == str(ui.app.debugger.body.side.explanation)


@in_a_loop
async def test_the_mouse_chooses_tabs_scrolls_and_explains():
    async with driving(ended(), size=(80, 24)) as ui:
        await ui.sees("ended")
        table = ui.app.debugger.body.table
        table.widget.scrollbar.post_message(ScrollTo(y=0))
        await ui.until(lambda: table.top == 0)
        await ui.settle()
        await ui.pilot.click(table.widget, (5, 2))
        await ui.sees("decision 2 at")
        await ui.pilot.click("#tabs", (ui.screen.splitlines()[2].index("Nodes"), 0))
        await ui.sees("▸6 Nodes", "memory")


@in_a_loop
async def test_a_click_below_the_last_row_chooses_nothing():
    async with driving(ended()) as ui:
        await ui.press("3")
        await ui.sees("ended", "memory")
        table = ui.app.debugger.body.table
        await ui.pilot.click(table.widget, (5, 15))
        await ui.settle()
        assert table.subject.name == "root"
        assert not ui.app.debugger.body.is_asked


@in_a_loop
async def test_w_replaces_its_own_trace_and_asks_before_replacing_anything_else(write):
    recorded = '{"trace":1,"recorded_by":"yunikorn-core"}\n'
    path = write("precious.jsonl", recorded)
    async with driving(ended(STORY.with_rules(RELEASES["1.8"]))) as ui:
        await ui.sees("ended", "on YuniKorn 1.8")

        async def write_and_reply(key):
            await ui.answer("w", path)
            await ui.until(lambda: type(ui.app.screen).__name__ == "Confirm")
            await ui.press(key)
            await ui.settle()

        await write_and_reply("enter")
        assert path.read_text() == recorded
        await write_and_reply("y")
        assert read_trace(path).release == "1.8"
        whole = path.read_text()
        path.write_text(whole.splitlines()[0] + "\n")
        await ui.answer("w", path)
        await ui.until(lambda: path.read_text() == whole)


@in_a_loop
async def test_a_golden_of_another_release_is_named_and_not_shown_as_a_fault():
    opened = open_run(FOLDER / "spark-teams.yaml")
    older = evolve(opened, scenario=evolve(opened.scenario, until=600_000).with_rules(RELEASES["1.7"]), paused=True)
    async with driving(Player(older)) as ui:
        await ui.sees("The golden is of YuniKorn 1.9. Playing pauses where 1.7 differs.")
        await ui.press("d")
        await ui.until(lambda: "1.9 differs at" in ui.screen or " 1.9: " in ui.screen)  # Once they are all counted.
        assert "golden ✗" not in ui.screen
