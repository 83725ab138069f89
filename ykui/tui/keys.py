"""Every key, declared once. The bindings, the footer and the help are made from this, and a test checks the manual."""

from collections.abc import Iterator
from enum import Flag, auto

from attrs import frozen
from textual.binding import Binding

from ykui.tui.panes.tabs import TABS, number_key

_ALWAYS = 100  # The footer keeps the hints from this rank on, however narrow it is.


class FeedKind(Flag):
    SCENARIO = auto()
    FORK = auto()  # A simulated run that was made from a real cluster.
    LIVE = auto()
    RECORDING = auto()
    WITH_A_PAST = SCENARIO | FORK | RECORDING
    CLUSTER = LIVE | RECORDING
    ANY = SCENARIO | FORK | LIVE | RECORDING


@frozen
class _Hint:
    """How the footer shows a key. The lowest rank comes first. If room is short, the highest are left out."""

    text: str
    rank: int
    feeds: FeedKind = FeedKind.WITH_A_PAST


@frozen
class _Key:
    label: str  # Such as PgUp. A key with no label is left out of the help.
    names: str  # Textual's names for this key and for any others that do the same, with commas between them.
    action: str  # Of the debugger's screen, unless it begins with "app.".
    hints: tuple[_Hint, ...] = ()


@frozen
class Entry:
    """One row of the help and of the manual."""

    meaning: str
    keys: tuple[_Key, ...]

    @property
    def labels(self) -> list[str]:
        return [key.label for key in self.keys if key.label]


def _key(label: str, names: str, action: str, *hints: _Hint) -> _Key:
    return _Key(label, names, action, hints)


def _entry(meaning: str, *keys: _Key) -> Entry:
    return Entry(meaning, keys)


def _tab_keys() -> list[_Key]:
    """The number keys. Only the first has a label, which stands for all of them in the help."""
    keys = [_key(f"1-{number_key(len(TABS) - 1)}", "1", "tab(0)")]
    for index in range(1, len(TABS)):
        keys.append(_key("", number_key(index), f"tab({index})"))
    return keys


def _pane_entries() -> tuple[Entry, ...]:
    declared = dict.fromkeys(keys for pane in TABS for keys in pane.KEYS)
    entries = []
    for each in declared:
        entries.append(_entry(each.meaning, *(_key(key, key, f"pane_key('{key}')") for key in each.keys)))
    return tuple(entries)


_TIME = (
    _entry(
        "Pause or play",
        _key("Space", "space", "toggle_pause", _Hint("play/pause", 1), _Hint("freeze", 5, FeedKind.LIVE)),
    ),
    _entry(
        "Faster or slower, from 1 decision a second to full speed",
        _key("+", "plus,equals_sign", "change_pace(1)", _Hint("faster", 10, FeedKind.SCENARIO | FeedKind.RECORDING)),
        _key("-", "minus", "change_pace(-1)"),
    ),
    _entry(
        "One decision forward, or back",
        _key("n", "n", "step(1)", _Hint("step", 2)),
        _key("p", "p", "step(-1)", _Hint("back", 3)),
    ),
    _entry(
        "One cycle forward, or back",
        _key("c", "c", "step_cycles(1)", _Hint("cycle", 15, FeedKind.SCENARIO)),
        _key("C", "C", "step_cycles(-1)"),
    ),
    _entry(
        "Go to a time (90s), a cycle (c120) or a decision (#13)",
        _key("g", "g", "app.go_to", _Hint("go to", 11)),
    ),
    _entry("Go to the start, or to the end", _key("Home", "home", "go_to_start"), _key("End", "end", "go_to_end")),
    _entry(
        "Go to the first decision that differs from the golden",
        _key("d", "d", "go_to_divergence", _Hint("divergence", 16, FeedKind.SCENARIO)),
    ),
    _entry("Set or remove a breakpoint", _key("b", "b", "app.breakpoint", _Hint("break", 12, FeedKind.SCENARIO))),
    _entry(
        "Go to the next hit of a breakpoint, or to the previous one",
        _key("]", "right_square_bracket", "go_to_hit(True)"),
        _key("[", "left_square_bracket", "go_to_hit(False)"),
    ),
)
_TABLES = (
    _entry(
        "Choose a tab",
        *_tab_keys(),
        _key("←", "left,shift+tab", "next_tab(-1)"),
        _key("→", "right,tab", "next_tab(1)"),
    ),
    _entry("Move by a row", _key("↑", "up,k", "move(-1)"), _key("↓", "down,j", "move(1)")),
    _entry("Move by a page", _key("PgUp", "pageup", "turn_page(-1)"), _key("PgDn", "pagedown", "turn_page(1)")),
    _entry(
        "Move to the first row, or to the last",
        _key("<", "less_than_sign,ctrl+home", "move_to_edge(-1)"),
        _key(">", "greater_than_sign,ctrl+end", "move_to_edge(1)"),
    ),
    _entry(
        "Keep the rows that have all your words. !word leaves rows out",
        _key("/", "slash", "filter", _Hint("filter", 13, FeedKind.ANY)),
    ),
    _entry(
        "Sort by the next column, or reverse the order",
        _key("s", "s", "sort", _Hint("sort", 14, FeedKind.ANY)),
        _key("S", "S", "reverse_sort"),
    ),
)
_EXPLANATIONS = (
    _entry(
        "Pause and explain the row. The answer follows you in time",
        _key("Enter", "enter", "explain", _Hint("why", 4, FeedKind.ANY)),
    ),
    _entry(
        "Scroll the explanation down, or up",
        _key("J", "J,shift+down", "scroll_side(3)"),
        _key("K", "K,shift+up", "scroll_side(-3)"),
    ),
    _entry("Give the explanation the whole width", _key("z", "z", "zoom")),
    _entry("Copy the text that you selected, or else the explanation", _key("y", "y", "copy")),
    _entry("Cancel a seek, close the explanation, or clear the filter", _key("Esc", "escape", "back")),
)
_CHANGES = (
    _entry(
        "Try a queue config: edit this one, or name a file",
        _key("t", "t", "app.try_config", _Hint("try", 9, FeedKind.SCENARIO | FeedKind.FORK)),
    ),
    _entry("Try one of the remedies in the explanation", _key("r", "r", "app.try_remedy")),
    _entry("Flip between the runs before and after the change", _key("x", "x", "flip")),
)
_FILES = (
    _entry("Open another scenario", _key("o", "o", "app.open", _Hint("open", 6, FeedKind.SCENARIO))),
    _entry(
        "Write the trace, the change that you tried, or a fork",
        _key("w", "w", "app.write", _Hint("save", 8, FeedKind.FORK)),
    ),
    _entry(
        "Fork a live cluster into the simulator, or go back to it",
        _key("f", "f", "app.fork", _Hint("fork", 0, FeedKind.CLUSTER), _Hint("unfork", 7, FeedKind.FORK)),
    ),
    _entry("Show the keys", _key("?", "question_mark", "app.help", _Hint("help", _ALWAYS, FeedKind.ANY))),
    _entry("Quit", _key("q", "q", "app.quit", _Hint("quit", _ALWAYS, FeedKind.ANY))),
)
TOPICS = {
    "Time": _TIME,
    "Tables": _TABLES,
    "Charts": _pane_entries(),
    "Explanations": _EXPLANATIONS,
    "Changes": _CHANGES,
    "Files": _FILES,
}


def _all_keys() -> Iterator[_Key]:
    for entries in TOPICS.values():
        for entry in entries:
            yield from entry.keys


def bindings() -> list[Binding]:
    """None is marked as shown, because `footer_bindings` chooses those."""
    return [Binding(key.names, key.action, show=False) for key in _all_keys()]


def footer_bindings(kind: FeedKind, width: int) -> list[Binding]:
    """As many as fit."""
    hinted = [(hint, key) for key in _all_keys() for hint in key.hints if kind in hint.feeds]
    hinted.sort(key=lambda pair: pair[0].rank)
    first: list[Binding] = []
    last: list[Binding] = []
    for hint, key in hinted:
        binding = Binding(key.names.split(",")[0], key.action, hint.text, key_display=key.label)
        if hint.rank >= _ALWAYS:
            last.append(binding)
        else:
            first.append(binding)
    while first and sum(map(_width_in_footer, first + last)) > width:
        first.pop()
    return first + last


def _width_in_footer(binding: Binding) -> int:
    return len(f" {binding.key_display} {binding.description} ")
