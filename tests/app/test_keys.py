"""The keys are declared once. The manual, the help and the footer must agree with them."""

import pytest

from tests.support.driving import driving, in_a_loop
from tests.support.recorded import ROOT
from ykui.playback.player import Player
from ykui.playback.setup import open_run
from ykui.shipped import FOLDER
from ykui.tui import keys

ENTRIES = [entry for entries in keys.TOPICS.values() for entry in entries]


def test_the_manual_lists_exactly_these_keys():
    section = (ROOT / "docs/debugger.md").read_text().partition("## Keys")[2].partition("\n## ")[0]
    rows = [line.replace("`", "") for line in section.splitlines() if line.startswith("| `")]
    assert rows == [f"| {' '.join(entry.labels)} | {entry.meaning} |" for entry in ENTRIES]


def test_no_key_has_two_meanings():
    names = [name for binding in keys.bindings() for name in binding.key.split(",")]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("source", "first"), [(keys.FeedKind.SCENARIO, "Space"), (keys.FeedKind.FORK, "Space"), (keys.FeedKind.LIVE, "f")]
)
def test_a_narrow_footer_keeps_the_most_useful_key_and_help_and_quit(source, first):
    assert keys.footer_bindings(source, 80)[0].key_display == first
    assert [binding.description for binding in keys.footer_bindings(source, 10)] == ["help", "quit"]


@in_a_loop
async def test_the_help_lists_every_key():
    async with driving(Player(open_run(FOLDER / "pod-slots.yaml"))) as ui:
        await ui.press("question_mark")
        await ui.until(lambda: ui.app.screen.query("Static"))
        text = "\n".join(str(section.render()) for section in ui.app.screen.query("Static"))
        assert [entry.meaning for entry in ENTRIES if entry.meaning not in text] == []
