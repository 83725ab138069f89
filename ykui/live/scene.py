from ykui.live.view import ClusterFeedState
from ykui.live.view import ClusterView as ClusterView  # TEMP
from ykui.live.view import RecordingFeed as RecordingFeed  # TEMP
from ykui.live.view import pending_pod as pending_pod  # TEMP
from ykui.live.view import pending_pods as pending_pods  # TEMP

ClusterScene = ClusterFeedState  # TEMP
