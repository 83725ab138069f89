"""The themes: a colour for each role, Textual's theme to match, and the file that remembers the user's choice."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from attrs import evolve, frozen
from platformdirs import user_config_path
from rich.color import Color
from rich.style import Style
from textual.theme import BUILTIN_THEMES, Theme

from yksched.files import replacing
from ykui.tui.widgets.theme import BACKGROUND, COLOURS, PANEL, SELECTED, SERIES, SHADED, Tone


@frozen(kw_only=True, eq=False)
class Scheme:
    """A colour is #rrggbb, or Rich's name for one of the terminal's own."""

    name: str
    description: str
    tones: Mapping[Tone, str]
    series: tuple[str, ...]
    background: str
    panel: str
    selected: str
    shaded: str
    is_dark: bool = True

    @property
    def colours(self) -> dict[str, str]:
        """By the name that a role has in a line."""
        tones = {**self.tones, **dict(zip(SERIES, self.series, strict=True))}
        grounds = {BACKGROUND: self.background, PANEL: self.panel, SELECTED: self.selected, SHADED: self.shaded}
        return grounds | {COLOURS[tone]: colour for tone, colour in tones.items()}


_DARK = Scheme(
    name="dark",
    description="Light text on a dark ground",
    tones={
        Tone.PLAIN: "#d9def2",
        Tone.DIM: "#8f9abd",
        Tone.FAINT: "#3a4466",
        Tone.ACCENT: "#74b4ff",
        Tone.GOOD: "#7fdca4",
        Tone.WARN: "#f2c879",
        Tone.BAD: "#ff8095",
        Tone.NODES: "#56cfdc",
        Tone.APPS: "#c3a0ff",
        Tone.TIME: "#f59ae0",
        Tone.GOLDEN: "#ffa657",
    },
    series=("#7a9be0", "#e8916a", "#5fb8a5", "#d584b8", "#b3bd62", "#b9a58f"),
    background="#10131c",
    panel="#1a2030",
    selected="#28324d",
    shaded="#40361f",
)
_LIGHT = Scheme(
    name="light",
    description="Dark text on a light ground",
    tones={
        Tone.PLAIN: "#1f2433",
        Tone.DIM: "#586180",
        Tone.FAINT: "#c0c6d8",
        Tone.ACCENT: "#1659c7",
        Tone.GOOD: "#13733a",
        Tone.WARN: "#8a5d00",
        Tone.BAD: "#c21f3f",
        Tone.NODES: "#00707f",
        Tone.APPS: "#7240cc",
        Tone.TIME: "#ad268f",
        Tone.GOLDEN: "#b04a00",
    },
    series=("#4266b5", "#b0532b", "#27786a", "#a34a84", "#68721c", "#7d6750"),
    background="#fbfbfd",
    panel="#eceef5",
    selected="#dbe5fa",
    shaded="#f7e7bf",
    is_dark=False,
)
# Good and bad are blue and orange, and neighbours differ in lightness too.
_COLOUR_BLIND = evolve(
    _DARK,
    name="colour-blind",
    description="Dark, and never red against green",
    tones={
        **_DARK.tones,
        Tone.ACCENT: "#ffffff",
        Tone.GOOD: "#4aa8ff",
        Tone.WARN: "#f5ea61",
        Tone.BAD: "#f5762b",
        Tone.NODES: "#a5f0e6",
        Tone.APPS: "#c987b0",
        Tone.TIME: "#c9c2ff",
        Tone.GOLDEN: "#e0bd8a",
    },
    series=("#648fff", "#ffb000", "#b8e6ff", "#e0609e", "#fff3b0", "#a0a0a0"),
)
# Nothing is known of the terminal's ground, so nothing is painted behind text.
_TERMINAL = Scheme(
    name="terminal",
    description="The terminal's own colours and ground",
    tones={
        Tone.PLAIN: "default",
        Tone.DIM: "default",
        Tone.FAINT: "bright_black",
        Tone.ACCENT: "bright_blue",
        Tone.GOOD: "green",
        Tone.WARN: "yellow",
        Tone.BAD: "red",
        Tone.NODES: "cyan",
        Tone.APPS: "magenta",
        Tone.TIME: "bright_magenta",
        Tone.GOLDEN: "bright_yellow",
    },
    series=("blue", "bright_red", "bright_cyan", "bright_magenta", "bright_green", "bright_yellow"),
    background="default",
    panel="default",
    selected="default",
    shaded="default",
)
SCHEMES = {scheme.name: scheme for scheme in (_DARK, _LIGHT, _TERMINAL, _COLOUR_BLIND)}
_IN_PLACE_OF_A_GROUND = {SELECTED: Style(bold=True), SHADED: Style(underline=True)}


@lru_cache(maxsize=4096)
def painted(style: Style, theme: str) -> Style:
    """The style of a line, with the theme's colours in the place of its roles."""
    scheme = SCHEMES[theme]
    colours = scheme.colours
    text, ground = (colour.name if colour else "" for colour in (style.color, style.bgcolor))
    coloured = style + Style.from_color(*(Color.parse(colours.get(role, "default")) for role in (text, ground)))
    if scheme is not _TERMINAL:
        return coloured
    return coloured + Style(dim=text == COLOURS[Tone.DIM]) + _IN_PLACE_OF_A_GROUND.get(ground)


def css(colour: str) -> str:
    """Textual's name for a colour of a scheme."""
    return colour if colour.startswith("#") else f"ansi_{colour}"


def textual_theme(scheme: Scheme) -> Theme:
    """For the parts that Textual draws: borders, scrollbars, dialogs and the palette."""
    tones = {tone: css(colour) for tone, colour in scheme.tones.items()}
    variables = {
        "block-cursor-background": scheme.selected,
        "block-cursor-foreground": tones[Tone.PLAIN],
        "block-cursor-blurred-background": scheme.selected,
    }
    if scheme is _TERMINAL:
        variables = BUILTIN_THEMES["ansi-dark"].variables
    return Theme(
        scheme.name,
        primary=tones[Tone.ACCENT],
        secondary=tones[Tone.DIM],
        accent=tones[Tone.ACCENT],
        warning=tones[Tone.WARN],
        error=tones[Tone.BAD],
        success=tones[Tone.GOOD],
        foreground=tones[Tone.PLAIN],
        background=css(scheme.background),
        surface=css(scheme.panel),
        panel=tones[Tone.FAINT],
        dark=scheme.is_dark,
        ansi=scheme is _TERMINAL,
        variables={**variables, "scrollbar": tones[Tone.FAINT], "scrollbar-background": css(scheme.background)},
    )


def _theme_file() -> Path:
    return Path(os.environ.get("YKUI_CONFIG_DIR") or user_config_path("ykui", appauthor=False), "theme")


def remembered_theme() -> str:
    """The theme that the user chose last. It is dark if there is none, or if the file names no theme."""
    try:
        name = _theme_file().read_text(encoding="utf-8-sig", errors="replace").strip().lower()
    except OSError:
        return _DARK.name
    return name if name in SCHEMES else _DARK.name


def remember_theme(name: str) -> None:
    """Raises OSError or InputError."""
    path = _theme_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        stream.write(f"{name}\n".encode())
