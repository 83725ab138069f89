"""Driving the app with Textual's Pilot, and reading what it has drawn."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager

from ykui.app.app import YkuiApp
from ykui.app.widgets.canvas import Canvas

_PATIENCE = 30


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        shown = (widget for widget in self.app.debugger.query(Canvas) if widget.display)
        return "\n".join(widget.render_line(y).text for widget in shown for y in range(widget.size.height))

    @property
    def toasts(self):
        return "\n".join(each.message for each in self.app._notifications)

    async def until(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.01)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def answer(self, key, text):
        await self.press(key)
        await self.until(lambda: self.app.screen.query("Input"))
        self.app.screen.query_one("Input").value = str(text)
        await self.pilot.pause()
        await self.press("enter")


@asynccontextmanager
async def driving(feed, fork=None, size=(120, 40)):
    async with YkuiApp(feed, fork).run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.sees("Decisions")
        yield driver
