"""Variants of a scenario: with other settings, another load, or other luck."""
