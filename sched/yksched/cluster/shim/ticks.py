"""The shim *ticks* once a second, and each tick moves an app one step. Upstream: Application.Schedule.

The first tick submits the app. The second creates its placeholders. At the third, its pods reach the scheduler.
A tick is only a time to which an action is put off, so ticks cost nothing while the shim has no work.
"""

from yksched.units import SECOND

TICK = SECOND
_FIRST_TICK = 500  # In milliseconds. On a real cluster it can be anywhere in the second.


def next_tick(after: int) -> int:
    """The first tick that is later than this time."""
    return ((after - _FIRST_TICK) // TICK + 1) * TICK + _FIRST_TICK
