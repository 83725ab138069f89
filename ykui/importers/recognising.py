from ykui.kubernetes.objects import is_watch_event as is_watch_event  # TEMP
