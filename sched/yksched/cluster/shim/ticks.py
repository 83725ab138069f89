"""The shim *ticks* once a second, and each tick moves an app one step. Upstream: Application.Schedule.

The first tick submits the app. The second creates its placeholders. At the third, its pods reach the scheduler.
The simulator runs nothing for a tick itself. It only delays other actions until the time of a tick.
"""

from yksched.units import SECOND

TICK = SECOND
_FIRST_TICK = 500  # The time of the first tick, in milliseconds. On a real cluster it can be anywhere in the second.


def next_tick(after: int) -> int:
    """The first tick that is later than this time."""
    return ((after - _FIRST_TICK) // TICK + 1) * TICK + _FIRST_TICK
