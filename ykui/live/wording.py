from ykui.live.readings import NOT_EXPORTED as NOT_EXPORTED  # TEMP
from ykui.observed.times import wall_clock as wall_clock  # TEMP
