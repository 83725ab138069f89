"""Lets `python -m ykui` do what the `ykui` command does."""

from ykui.cli.main import main

main()
