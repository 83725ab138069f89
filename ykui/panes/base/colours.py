"""The colour of each tone, and the same colours as a theme for Textual's own widgets.

Every state also has a word or a symbol, so the screen can be read without colour.
"""

from textual.theme import Theme

from ykui.panes.base.tones import Tone

BACKGROUND = "#10131c"
PANEL = "#181d2b"  # Behind the header, the headings of a table and the footer.
SELECTED = "#28324d"  # Behind the chosen row or tab.
SHADED = "#4a3d22"  # Behind the parts of the timeline in which pods waited.
COLOURS = {
    Tone.PLAIN: "#d9def2",
    Tone.DIM: "#8590b4",
    Tone.FAINT: "#3a4466",
    Tone.GOOD: "#7fdca4",
    Tone.WARN: "#f2c879",
    Tone.BAD: "#ff8095",
    Tone.INFO: "#74b4ff",
    Tone.COOL: "#62d6dc",
    Tone.SPECIAL: "#c3a0ff",
}
THEME = Theme(
    "ykui",
    primary=COLOURS[Tone.INFO],
    secondary=COLOURS[Tone.DIM],
    accent=COLOURS[Tone.SPECIAL],
    warning=COLOURS[Tone.WARN],
    error=COLOURS[Tone.BAD],
    success=COLOURS[Tone.GOOD],
    foreground=COLOURS[Tone.PLAIN],
    background=BACKGROUND,
    surface=PANEL,
    panel=COLOURS[Tone.FAINT],
    variables={
        "block-cursor-background": SELECTED,
        "block-cursor-foreground": COLOURS[Tone.PLAIN],
        "footer-background": PANEL,
        "footer-key-foreground": COLOURS[Tone.INFO],
        "footer-description-foreground": COLOURS[Tone.DIM],
        "scrollbar": COLOURS[Tone.FAINT],
        "scrollbar-background": BACKGROUND,
    },
)
