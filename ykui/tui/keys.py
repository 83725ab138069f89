"""The keys that work on every tab. A pane declares its own in its `KEYS`.

The bindings, the footer, the help and the palette's actions are made from these, and a test checks the manual.
"""

from collections.abc import Iterator
from enum import Flag, auto

from attrs import frozen
from textual.binding import Binding

from ykui.tui.panes.tabs import TABS, VIEWS, number_key
from ykui.tui.widgets.pane import PaneKeys


class Context(Flag):
    """What is on the screen. It decides which keys the footer and the palette offer."""

    ANY = 0
    RUN = auto()  # A simulated run, and not a real cluster.
    CLUSTER = auto()
    FORK = auto()  # A simulated run that was made from a real cluster.
    LIVE = auto()
    PAST = auto()  # One can move in time.
    PLAYING = auto()
    PAUSED = auto()
    TABLE = auto()
    HISTORY = auto()
    VIEW = auto()
    FILTER = auto()
    EXPLANATION = auto()
    REMEDIES = auto()
    BREAKPOINTS = auto()
    TWO_RUNS = auto()


@frozen
class Hint:
    """A key in the footer. The lowest rank comes first. If room is short, the highest are left out."""

    text: str
    rank: int
    needs: Context = Context.ANY


_OPEN_PALETTE = "app.open_palette"
PANE_RANK = 10  # Of the keys of the pane in view.
ALWAYS = 100  # The footer keeps the hints of this rank, however narrow it is.


@frozen
class Key:
    label: str  # Such as PgUp. A key with no label is left out of the help.
    names: str  # Textual's names for this key and for any others that do the same, with commas between them.
    action: str  # Of the debugger's screen, unless it begins with "app.".
    command: str = ""  # Its title in the palette, if it is there.
    hints: tuple[Hint, ...] = ()
    needs: Context = Context.ANY


@frozen
class Entry:
    """One row of the help and of the manual."""

    meaning: str
    keys: tuple[Key, ...]

    @property
    def labels(self) -> list[str]:
        return [key.label for key in self.keys if key.label]


def _key(label: str, names: str, action: str, command: str = "", *hints: Hint, needs: Context = Context.ANY) -> Key:
    return Key(label, names, action, command, hints, needs)


def _entry(meaning: str, *keys: Key) -> Entry:
    return Entry(meaning, keys)


def _tab_keys() -> Iterator[Key]:
    """Only the first has a label, which stands for all of them in the help."""
    for index, tab in enumerate(TABS):
        label = "" if index else f"1-{number_key(len(TABS) - 1)}"
        yield _key(label, number_key(index), f"tab({index})", f"Show the {tab.TITLE} tab")


_RUN, _PAST, _TABLE, _EXPLANATION = Context.RUN, Context.PAST, Context.TABLE, Context.EXPLANATION
_TIME = (
    _entry(
        "Pause or play",
        _key(
            "Space",
            "space",
            "toggle_pause",
            "Pause or play",
            Hint("pause", 1, _PAST | Context.PLAYING),
            Hint("play", 1, Context.PAUSED),
            Hint("freeze", 1, Context.LIVE | Context.PLAYING),
        ),
    ),
    _entry(
        "Faster or slower, from 1 decision a second to full speed",
        _key("+", "plus,equals_sign", "change_pace(1)", "Faster", Hint("faster", 12, Context.PLAYING), needs=_PAST),
        _key("-", "minus", "change_pace(-1)", "Slower", Hint("slower", 21, Context.PLAYING), needs=_PAST),
    ),
    _entry(
        "One decision forward, or back",
        _key("n", "n", "step(1)", "Step to the next decision", Hint("step", 5), needs=_PAST),
        _key("p", "p", "step(-1)", "Step back a decision", Hint("back", 6, Context.PAUSED), needs=_PAST),
    ),
    _entry(
        "One cycle forward, or back",
        _key("c", "c", "step_cycles(1)", "Step to the next cycle", Hint("cycle", 25, Context.PAUSED), needs=_RUN),
        _key("C", "C", "step_cycles(-1)", "Step back a cycle", needs=_RUN),
    ),
    _entry(
        "Go to a time (90s), a cycle (c120) or a decision (#13)",
        _key("g", "g", "app.go_to", "Go to a time, a cycle or a decision", Hint("go to", 20), needs=_PAST),
    ),
    _entry(
        "Go to the start, or to the end",
        _key("Home", "home", "go_to_start", "Go to the start", needs=_PAST),
        _key("End", "end", "go_to_end", "Go to the end", needs=_PAST),
    ),
    _entry(
        "Go to the first decision that differs from the golden",
        _key("d", "d", "go_to_divergence", "Go to the first difference from the golden", needs=_RUN),
    ),
    _entry(
        "Set or remove a breakpoint",
        _key("b", "b", "app.breakpoint", "Set or remove a breakpoint", Hint("break", 22), needs=_RUN),
    ),
    _entry(
        "Go to the next hit of a breakpoint, or to the previous one",
        _key(
            "]",
            "right_square_bracket",
            "go_to_hit(True)",
            "Go to the next hit of a breakpoint",
            Hint("next hit", 11),
            needs=Context.BREAKPOINTS,
        ),
        _key("[", "left_square_bracket", "go_to_hit(False)", "Go to the previous hit", needs=Context.BREAKPOINTS),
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
        _key("/", "slash", "filter", "Filter the rows", Hint("filter", 15), needs=_TABLE),
    ),
    _entry(
        "Sort by the next column, or reverse the order",
        _key("s", "s", "sort", "", Hint("sort", 16), needs=_TABLE),
        _key("S", "S", "reverse_sort", "Reverse the order", needs=_TABLE),
    ),
    _entry("With the underlined letter of a heading, sort by that column", _key("Alt", "", "")),
)
_EXPLANATIONS = (
    _entry(
        "Pause and explain the row. The answer follows you in time",
        _key(
            "Enter",
            "enter",
            "explain",
            "Explain the selected row",
            Hint("why", 7, _TABLE),
            Hint("go there", 2, Context.HISTORY | _PAST),
        ),
    ),
    _entry(
        "Scroll the explanation down, or up",
        _key("J", "J,shift+down", "scroll_side(3)"),
        _key("K", "K,shift+up", "scroll_side(-3)"),
    ),
    _entry(
        "Give the explanation the whole width",
        _key("z", "z", "zoom", "Give the explanation the whole width", Hint("zoom", 8), needs=_EXPLANATION),
    ),
    _entry(
        "Copy the text that you selected, or else the explanation",
        _key("y", "y", "copy", "Copy the selection or the explanation", Hint("copy", 14, _EXPLANATION)),
    ),
    _entry(
        "Cancel a seek, close the explanation, or clear the filter",
        _key(
            "Esc",
            "escape",
            "back",
            "",
            Hint("close", 3, _EXPLANATION),
            Hint("clear filter", 3, Context.FILTER),
            Hint("leave", 3, Context.VIEW),
        ),
    ),
)
_CHANGES = (
    _entry(
        "Try a queue config: edit this one, or name a file",
        _key("t", "t", "app.try_config", "Try a queue config", Hint("try", 23), needs=_RUN),
    ),
    _entry(
        "Try one of the remedies in the explanation",
        _key("r", "r", "app.try_remedy", "Try a remedy", Hint("remedy", 2), needs=Context.REMEDIES),
    ),
    _entry(
        "Flip between the runs before and after the change",
        _key("x", "x", "flip", "Flip between before and after", Hint("flip", 4), needs=Context.TWO_RUNS),
    ),
)
_GENERAL = (
    _entry(
        "Find an action, pod, app, queue, node, scenario or theme",
        _key(":", "colon", _OPEN_PALETTE, "", Hint("find", ALWAYS)),
        _key("Ctrl+P", "ctrl+p", _OPEN_PALETTE),
    ),
    _entry("Change to the next theme", _key("T", "T", "app.next_theme")),
    _entry("Open another scenario", _key("o", "o", "app.open", "Open a scenario or a file", Hint("open", 24, _RUN))),
    _entry(
        "Write the trace, the change that you tried, or a fork",
        _key(
            "w",
            "w",
            "app.write",
            "Write the trace or the change",
            Hint("save", 9, Context.FORK),
            Hint("save", 9, Context.TWO_RUNS),
            needs=_RUN,
        ),
    ),
    _entry(
        "Fork a live cluster into the simulator, or go back to it",
        _key(
            "f",
            "f",
            "app.fork",
            "Fork the cluster, or go back to it",
            Hint("fork", 0, Context.CLUSTER),
            Hint("unfork", 9, Context.FORK),
        ),
    ),
    _entry("Show the keys", _key("?", "question_mark", "app.help", "Show the keys and colours", Hint("help", ALWAYS))),
    _entry("Quit", _key("q", "q", "app.quit", "Quit", Hint("quit", ALWAYS))),
)
TOPICS = {"Time": _TIME, "Tables": _TABLES, "Explanations": _EXPLANATIONS, "Changes": _CHANGES, "General": _GENERAL}


def pane_entry(keys: PaneKeys) -> Entry:
    """The first key has the hint, and its label stands for all of them in the footer."""
    commands = keys.commands or ("",) * len(keys.keys)
    hints = (Hint(keys.hint, PANE_RANK),) if keys.hint else ()
    each_key = zip(keys.keys, keys.labels, commands, strict=True)
    return Entry(
        keys.meaning, tuple(Key(label, key, f"pane_key({key!r})", command, hints) for key, label, command in each_key)
    )


def pane_topics() -> dict[str, tuple[Entry, ...]]:
    return {pane.TITLE: tuple(map(pane_entry, pane.KEYS)) for pane in (*TABS, *VIEWS) if pane.KEYS}


def _all_keys() -> Iterator[Key]:
    for entries in TOPICS.values():
        for entry in entries:
            yield from entry.keys


def bindings() -> list[Binding]:
    """The palette's keys have priority: it then opens before the next key is handed out, so none is lost to a tab."""
    bound = [key for key in _all_keys() if key.names]
    return [Binding(key.names, key.action, show=False, priority=key.action == _OPEN_PALETTE) for key in bound]


def keys_in(context: Context, pane_keys: tuple[PaneKeys, ...]) -> list[Key]:
    """The keys that do something now. A pane's key takes the place of a general one."""
    offered = [keys for keys in pane_keys if Context.RUN in context or not keys.needs_simulator]
    own = [key for keys in offered for key in pane_entry(keys).keys]
    taken = {key.names for key in own}
    general = [key for key in _all_keys() if key.needs in context and taken.isdisjoint(key.names.split(","))]
    return own + general
