"""`ykui sweep`: runs a scenario with many values for some settings, and finds the best run. See docs/sweep.md."""

from ykui.sweep.api import sweep
from ykui.sweep.rows import Row, Sweep

__all__ = ["Row", "Sweep", "sweep"]
