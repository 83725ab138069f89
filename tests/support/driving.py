"""Driving the app with Textual's Pilot, and reading what it has drawn."""

import asyncio
import functools
import threading
import time
from contextlib import asynccontextmanager

from ykui.tui.app import YkuiApp

_PATIENCE = 30


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


class Alarm(threading.Event):
    """Takes the place of a feed's wake-up event, and tells whether the worker has nothing left to do."""

    _sleeping = False

    @property
    def worker_is_idle(self):
        return self._sleeping and not self.is_set()

    def wait(self, timeout=None):
        self._sleeping = timeout is None
        try:
            return super().wait(timeout)
        finally:
            self._sleeping = False


def watched(feed):
    """Prepare a feed for `Driver.settle`."""
    feed._wake = Alarm()
    return feed


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        """The text of the main screen, as the terminal would show it."""
        return "\n".join(strip.text for strip in self.app.debugger._compositor.render_strips())

    @property
    def words(self):
        """The text of the side pane as one line, so that it does not matter where it wraps."""
        side = self.app.debugger.body.side.widget
        return " ".join(" ".join(side.render_line(y).text for y in range(side.size.height)).split())

    def row(self, text):
        """The words of the first line that has this text."""
        return next(line for line in self.screen.splitlines() if text in line).replace("▌", " ").split()

    @property
    def toasts(self):
        return "\n".join(each.message for each in self.app._notifications)

    async def until(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        def all_are_shown():
            shown = f"{self.screen}\n{self.words}"
            return all(text in shown for text in texts)

        await self.until(all_are_shown)

    async def settle(self):
        """Wait until the worker is idle and the screen shows its last frame, however slow this machine is."""
        feed = self.app.feed

        def is_quiet():
            return feed._wake.worker_is_idle and self.app.debugger.frame is feed._frame

        while True:
            await self.until(is_quiet)
            frame = feed._frame
            await self.pilot.pause()  # A new layout may lead to new requests.
            await self.pilot.pause()
            if is_quiet() and feed._frame is frame:
                return

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def press_in_turn(self, *keys):
        for key in keys:
            await self.press(key)
            await self.settle()

    async def answer(self, key, text):
        await self.press(key)
        await self.until(lambda: self.app.screen.query("Input"))
        self.app.screen.query_one("Input").value = str(text)
        await self.pilot.pause()
        await self.press("enter")


@asynccontextmanager
async def driving(feed, fork=None, size=(120, 40)):
    async with YkuiApp(watched(feed), fork).run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: driver.app.debugger.header.data)
        yield driver
