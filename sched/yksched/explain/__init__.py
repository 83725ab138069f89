"""Answers to "why?", as data. They come from the same checks that decide. The sentences are in `ykui.why`."""
