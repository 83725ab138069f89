from ykui.kubernetes.constraints import keeps_apart as keeps_apart  # TEMP
from ykui.kubernetes.constraints import read_constraints as read_constraints  # TEMP
from ykui.kubernetes.constraints import read_taints as read_taints  # TEMP
from ykui.kubernetes.constraints import unmodelled_affinity as unmodelled_affinity  # TEMP
from ykui.kubernetes.constraints import unmodelled_features as unmodelled_features  # TEMP
