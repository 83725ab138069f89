from ykui.kubernetes.metadata import timestamp as timestamp  # TEMP
from ykui.kubernetes.metadata import timestamp_ms as timestamp_ms  # TEMP
from ykui.kubernetes.objects import Manifest as Manifest  # TEMP
from ykui.kubernetes.objects import objects_in as objects_in  # TEMP
