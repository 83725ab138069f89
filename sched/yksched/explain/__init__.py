"""Answers to "why?", as data, from the same checks that decide. `ykui.wording` turns them into sentences."""
