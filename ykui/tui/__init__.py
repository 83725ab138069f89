"""The debugger's screen, built with Textual."""
