from ykui.playback.state import Subject as Subject  # TEMP
