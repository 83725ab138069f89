"""`ykui sweep`: runs a scenario with many values for some settings, and finds the best run."""

from ykui.sweep.api import sweep
from ykui.sweep.rows import Row, Saving, Sweep

__all__ = ["Row", "Saving", "Sweep", "sweep"]
