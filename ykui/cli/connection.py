"""What `ykui attach` and `ykui record` share on the command line."""

import os
from pathlib import Path

import click

from ykui.cli import options
from ykui.observed import api
from ykui.observed.client import Client

_TOKEN_VARIABLE = "YKUI_TOKEN"
_SHORTEST_INTERVAL = 100  # Milliseconds.


def _interval(text: str) -> int:
    interval = options.duration(text)
    if interval < _SHORTEST_INTERVAL:
        raise ValueError("it must be at least 100ms")
    return interval


interval_option = click.option(
    "--interval", type=_interval, default="2s", show_default=True, metavar="TIME", help="The time between polls."
)
ca_file_option = click.option(
    "--ca-file", type=options.FILE, metavar="FILE", help="The certificate authority to trust for https."
)


def connect(url: str, ca_file: Path | None) -> Client:
    """Raises InputError unless a YuniKorn answers."""
    client = Client(url, os.environ.get(_TOKEN_VARIABLE, ""), ca_file)
    api.require_yunikorn(client)
    return client
