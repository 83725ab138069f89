"""Takes state dumps, with pauses between them, so that they use only a small share of the scheduler's time.

`ykui attach` and `ykui record` need dumps for the labels, taints and selectors, which no other reply has.
"""

from collections.abc import Callable

from attrs import frozen

from yksched.errors import InputError
from ykui.importers.dump.records import ms
from ykui.importers.items import Item
from ykui.live import api
from ykui.live.client import Client
from ykui.live.errors import LiveError
from ykui.live.pacing import rest_after

_SECONDS_AFTER_A_FAILURE = 60.0


@frozen
class Dump:
    """The parts of a state dump that are needed here.

    `at` is its time, in milliseconds on the scheduler's clock.
    `cache` is the shim's copy of Kubernetes's pods and nodes, as parsed JSON. It is false if the dump has none.
    """

    at: int
    cache: Item


class DumpTaker:
    """Call `take` only when `is_allowed`. Dumps then use at most `share` of all the time, such as 0.05.

    `trouble` says why the latest attempt failed, if it did. `clock` gives the real time in seconds.
    """

    def __init__(self, client: Client, share: float, clock: Callable[[], float]) -> None:
        self._client = client
        self._share = share
        self._clock = clock
        self._allowed_from = clock()  # The earliest time for the next dump.
        self._has_no_shim = False
        self.trouble = ""

    def is_allowed(self) -> bool:
        """Whether the pause after the last dump is over.

        After a dump without the shim's cache it is always False, because later dumps would not have the cache either.
        """
        return not self._has_no_shim and self._clock() >= self._allowed_from

    def take(self) -> Dump | None:
        """Read a dump from YuniKorn. Returns None if that fails, and `trouble` then says why."""
        began = self._clock()
        try:
            dump = self._read()
        except InputError as error:
            self.trouble = str(error)
            self._rest(began, at_least=_SECONDS_AFTER_A_FAILURE)
            return None
        self.trouble = ""
        self._has_no_shim = not dump.cache
        self._rest(began, at_least=0)
        return dump

    def _read(self) -> Dump:
        source = api.read_dump(self._client)
        if not source.is_json:
            raise LiveError(source.name, "the reply is not JSON")
        dump = source.items()[0]
        return Dump(ms(dump["timestamp"]), dump["rmDiagnostics"]["cache"])

    def _rest(self, began: float, at_least: float) -> None:
        """Set the earliest time for the next dump. The longer this dump took, the longer the pause is."""
        ended = self._clock()
        self._allowed_from = ended + max(at_least, rest_after(ended - began, self._share))
