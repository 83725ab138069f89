"""Bars and sparklines, with the pictures worked out by hand."""

import pytest

from ykui.tui.widgets.charts import Usage, sparkline, usage_bar


@pytest.mark.parametrize(
    ("usage", "picture"),
    [
        (Usage(0), "────────"),
        (Usage(0.001), "━───────"),
        (Usage(0.25), "━━──────"),
        (Usage(1.5), "━━━━━━━━"),
        (Usage(0.25, guarantee=0.5), "━━─┼────"),
        (Usage(0.75, guarantee=0.5), "━━━╋━━──"),
    ],
)
def test_a_bar_is_thick_for_what_is_used(usage, picture):
    assert "".join(segment.text for segment in usage_bar(usage, 8)) == picture


def test_a_sparkline_rises_from_zero_and_has_its_latest_value_on_the_right():
    assert sparkline([0, 2, 4, 8], width=5, height=1) == [" ▁▂▄█"]
    assert sparkline([2, 4, 6, 8], width=4, height=2) == ["  ▄█", "▄███"]
    assert sparkline([9, 5, 5], width=2, height=1) == ["██"]
