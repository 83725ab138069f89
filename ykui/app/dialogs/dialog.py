"""The base class of the dialogs."""

from textual.screen import ModalScreen


class Dialog(ModalScreen[None]):
    """A small screen over the debugger, which takes all keys until it is closed. Esc closes it."""

    BINDINGS = [("escape", "close", "Close")]

    def action_close(self) -> None:
        if self.is_active:  # An earlier key may have closed it already, and it can be closed only once.
            self.dismiss()
