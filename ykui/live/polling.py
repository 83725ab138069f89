from ykui.live.cluster import LiveCluster
from ykui.live.diagnosis import Diagnosis

Poller = LiveCluster  # TEMP
Snapshot = Diagnosis  # TEMP
