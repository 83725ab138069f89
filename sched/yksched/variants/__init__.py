"""Variants of a scenario: with other values for some settings, or with other luck."""
