"""The command palette, and the themes."""

import pytest
from rich.color import Color
from textual.command import CommandList
from textual.events import Key

from tests.support.building import app, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from yksched.engine.time_machine import Goal
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.tui.widgets.schemes import SCHEMES, remembered_theme
from ykui.tui.widgets.theme import Tone

MARKUP = "[red]x[b"
BUILT = scenario(nodes=[node("n", 4, count=12)], apps=[app("job-1", pods("p", 3, count=13)), app(MARKUP, pods("p", 9))])


@pytest.fixture(autouse=True)
def config_folder(monkeypatch, tmp_path):
    """A theme that one test chooses must not reach the next."""
    monkeypatch.setenv("YKUI_CONFIG_DIR", str(tmp_path / "config"))
    return tmp_path / "config"


def player():
    return Player(RunSetup(BUILT, start=Goal("now", 5000)))


async def choose(ui, text):
    """All keys arrive at once, as they do from a quick typist on a slow line."""
    for key, character in [("colon", ":"), *((each, each) for each in text), ("enter", "\r")]:
        ui.app.post_message(Key(key, character))
    await ui.pilot.pause()
    await ui.until(lambda: ui.app.screen is ui.app.debugger)


@in_a_loop
async def test_the_palette_finds_each_kind_of_name_an_action_and_a_scenario():
    async with driving(player()) as ui:
        await ui.settle()
        for text, shown in {
            "node n-1": "n-1 at +00:00:05.000",  # And not n-10.
            "job-1/p-12": "job-1/p-12 at +00:00:05.000: no_node",
            "app JOB": "12 running and 1 pending",
            "queue root": "root at +00:00:05.000",
            "nodes tab": "▸6 Nodes",
            "sort by node": "node▴",
            "pod-slots": "pod-slots on YuniKorn",
        }.items():
            await choose(ui, text)
            await ui.sees(shown)


@in_a_loop
async def test_a_name_that_looks_like_markup_stays_text():
    async with driving(player()) as ui:
        await ui.settle()
        await ui.press("ctrl+p")
        await ui.until(lambda: ui.app.screen.query("Input"))
        ui.app.screen.query_one("Input").value = "[red]"
        hits = ui.app.screen.query_one(CommandList)
        await ui.until(lambda: hits.option_count == 2)
        assert [hit.prompt.plain.split() for hit in hits.options] == [["app", MARKUP], ["pod", f"{MARKUP}/p-0"]]
        await ui.press("enter")
        await ui.sees(f"{MARKUP} at +00:00:05.000")


@in_a_loop
async def test_a_theme_colours_the_whole_screen_and_is_remembered(config_folder):
    async with driving(player()) as ui:
        await choose(ui, "theme light")
        await ui.sees("Theme: light")
        await ui.settle()
        grounds = {each.style.bgcolor.name for strip in ui.app.debugger._compositor.render_strips() for each in strip}
        assert "#fbfbfd" in grounds and "#10131c" not in grounds
    assert (config_folder / "theme").read_text() == "light\n"
    async with driving(player()) as ui:
        assert ui.app.theme == "light"
        await ui.press("T")
        assert remembered_theme() == "terminal"


@in_a_loop
async def test_a_theme_that_cannot_be_saved_is_still_used(config_folder):
    config_folder.write_text("a file where the folder should be")
    async with driving(player()) as ui:
        await ui.press("T")
        await ui.until(lambda: "cannot be remembered" in ui.toasts)
        assert ui.app.theme == "light"


def _luminance(colour):
    linear = [
        x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in Color.parse(colour).triplet.normalized
    ]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("name", ["dark", "light", "colour-blind"])
def test_each_role_has_its_own_colour_and_text_has_the_contrast_that_wcag_asks_for(name):
    scheme = SCHEMES[name]
    assert len(set(scheme.colours.values())) == len(Tone) + 4
    for colour in (*scheme.series, *(colour for tone, colour in scheme.tones.items() if tone is not Tone.FAINT)):
        darker, lighter = sorted(map(_luminance, (colour, scheme.background)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, colour
