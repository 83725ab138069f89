from ykui.importers.kubernetes.pods import DEFAULT_GRACE_SECONDS as DEFAULT_GRACE_SECONDS  # TEMP
from ykui.kubernetes.priority import PriorityClass as PriorityClass  # TEMP
from ykui.kubernetes.priority import as_admitted as as_admitted  # TEMP
from ykui.kubernetes.priority import read_priority_class as read_priority_class  # TEMP
from ykui.kubernetes.priority import with_priority as with_priority  # TEMP
