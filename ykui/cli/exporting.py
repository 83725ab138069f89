"""The option `--metrics` of `ykui attach` and `ykui record`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

import click
from attrs import evolve

from ykui.console import say
from ykui.tuning import tune_for_service

if TYPE_CHECKING:
    from ykui.live.exporter import Exporter
    from ykui.observed.recorder import Recorder

_ADDRESS = re.compile(r"((?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\]):)?(?P<port>[0-9]{1,5})")
_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65535


class Address(NamedTuple):
    host: str  # As in a URL, so an IPv6 address is in brackets.
    port: int


def parse_address(text: str) -> Address:
    match = _ADDRESS.fullmatch(text.strip())
    if match is None or int(match["port"]) > _HIGHEST_PORT:
        raise ValueError(f"'{text}' is neither a port, such as 9464, nor a host and a port, such as 0.0.0.0:9464")
    return Address(match["host"] or _LOOPBACK, int(match["port"]))


metrics_option = click.option(
    "--metrics",
    type=parse_address,
    metavar="[HOST:]PORT",
    help=f"Serve Prometheus metrics. The default host is {_LOOPBACK}.",
)


@contextmanager
def serving_metrics(address: Address, interval: float) -> Iterator[Exporter]:
    """`interval` is the seconds between polls."""
    from ykui.live.exporter import Exporter  # It loads the explanations, which `record` otherwise does without.

    tune_for_service()
    exporter = Exporter(interval)
    with exporter.serving(address.host.strip("[]"), address.port) as port:
        say(f"Serving metrics at http://{address.host}:{port}/metrics", err=True)
        yield exporter


class RecorderMetrics:
    """Diagnoses the recorder's own polls, so that the metrics cost YuniKorn no further request."""

    def __init__(self, exporter: Exporter, recorder: Recorder, url: str) -> None:
        from ykui.live.cluster import Diagnoser

        self._exporter = exporter
        self._recorder = recorder
        self._diagnoser = Diagnoser(url)

    def update(self, began: float, *, failed: bool) -> None:
        """`began` is the monotonic time at the start of the poll."""
        poll = self._recorder.latest
        if failed or poll is None:
            self._exporter.note_failure()
            return
        with closing(self._diagnoser.diagnose(poll, self._recorder.with_manifests(poll.snapshot))) as diagnosis:
            troubles = {**self._recorder.troubles, **diagnosis.troubles}
            self._exporter.publish(evolve(diagnosis, troubles=troubles), began)
