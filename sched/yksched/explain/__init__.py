"""Answers to "why?", as data, from the checks that decide."""
