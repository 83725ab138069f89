"""User and group limits.

`ledgers` counts the usage in `records`. `accounts` picks the records of one app, and `loading` sets their limits.
"""
