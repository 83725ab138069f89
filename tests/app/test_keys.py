"""The keys are declared once. The manual, the help and the footer must agree with them."""

import pytest

from tests.support.driving import driving, in_a_loop
from tests.support.recorded import ROOT
from ykui.playback.player import Player
from ykui.playback.setup import open_run
from ykui.shipped import FOLDER
from ykui.tui import keys
from ykui.tui.footer import footer_items
from ykui.tui.keys import Context
from ykui.tui.widgets.pane import PaneKeys

ENTRIES = [entry for entries in keys.TOPICS.values() for entry in entries]


def test_the_manual_lists_exactly_these_keys():
    section = (ROOT / "docs/debugger.md").read_text().partition("## Keys")[2].partition("\n## ")[0]
    rows = [line.replace("`", "") for line in section.splitlines() if line.startswith("| `")]
    assert rows == [f"| {' '.join(entry.labels)} | {entry.meaning} |" for entry in ENTRIES]


def test_no_key_has_two_meanings():
    names = [name for binding in keys.bindings() for name in binding.key.split(",")]
    assert len(names) == len(set(names))


def _footer(context, pane_keys=(), width=80):
    items = footer_items(context, pane_keys, width)
    return [" ".join([*(key.label for key in item.keys), item.text]) for item in items]


@pytest.mark.parametrize(
    ("context", "first"),
    [
        (Context.RUN | Context.PAST | Context.PLAYING, ["Space pause", "n step"]),
        (Context.RUN | Context.PAUSED | Context.EXPLANATION | Context.REMEDIES, ["Space play", "r remedy"]),
        (Context.CLUSTER | Context.LIVE | Context.PLAYING, ["f fork", "Space freeze"]),
    ],
)
def test_a_narrow_footer_keeps_the_most_useful_keys_and_help_and_quit(context, first):
    assert _footer(context)[:2] == first
    assert _footer(context, width=10)[-2:] == ["? help", "q quit"]


def test_the_key_of_a_pane_takes_the_place_of_a_general_one():
    assert "Enter why" in _footer(Context.TABLE)
    footer = _footer(Context.TABLE, (PaneKeys(("enter", "."), "Step into", "into"),))
    assert "Enter . into" in footer and "Enter why" not in footer


@in_a_loop
async def test_the_help_lists_every_key():
    async with driving(Player(open_run(FOLDER / "pod-slots.yaml"))) as ui:
        await ui.press("question_mark")
        await ui.until(lambda: ui.app.screen.query("Static"))
        text = "\n".join(str(section.render()) for section in ui.app.screen.query("Static"))
        assert [entry.meaning for entry in ENTRIES if entry.meaning not in text] == []
